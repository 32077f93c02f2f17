// Whether each target of a table holds classes or amounts.

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <dagweft/data/starter/planning.hpp>
#include <dagweft/data/tables/categories.hpp>
#include <dagweft/data/tables/cell_text.hpp>
#include <dagweft/support/vocabulary.hpp>

namespace dagweft {
namespace {

using Kind = FittedColumn::Kind;

/// Of the rarest class, if there are too few to learn it or to judge it.
std::string remark_on_rare_class(const std::vector<std::string>& classes,
                                 const ColumnValues& labels, int64_t rows) {
  constexpr int64_t enough = 5;
  Sizes counts(classes.size());
  for (int64_t row = 0; row < rows; ++row) {
    if (labels[row] >= 0) ++counts[static_cast<size_t>(labels[row])];
  }
  const auto rarest = std::ranges::min_element(counts);
  if (rarest == counts.end() || *rarest >= enough) return {};
  return fmt::format("; {} has only {} of the rows", shown_cell(classes[rarest - counts.begin()]),
                     *rarest);
}

ColumnContext context_of(const TablePlanning& job) {
  const auto decimal_of_file = [&job] {
    std::vector<TableColumn*> columns;
    for (TableColumn& column : job.table.columns) {
      const bool has_numbers = survey_column(column).kind() == Kind::number;
      if (has_numbers && !is_among(job.excluded, column)) columns.push_back(&column);
    }
    return shown_decimal(columns);
  };
  return {
      .table = job.table, .settings = job.request.table_format, .decimal_of_file = decimal_of_file};
}

bool holds_classes(const TablePlanning& job, const TableColumn& column, const ColumnFacts& facts) {
  if (job.table.is_folder) return true;
  if (job.request.task != LearningTask::unknown)
    return job.request.task == LearningTask::classification;
  if (is_among(job.categorical, column)) return true;
  if (facts.survey.kind() == Kind::time) return facts.distinct <= most_numbered_classes;
  if (facts.survey.kind() != Kind::number || facts.distinct == 2) return true;
  const std::string key = loose_key(column.name);
  const bool is_named_so = key == "class" || key == "label" || key == "category";
  const bool repeats = facts.distinct * 3 <= facts.survey.filled();
  return facts.is_whole && repeats && (facts.distinct <= most_numbered_classes || is_named_so);
}

ColumnVerdict plan_target(TablePlanning& job, TableColumn& column, std::vector<bool>& labelled) {
  const ColumnFacts facts = job.facts_of(column);
  const auto with_unlabelled = [&](const std::string& reason, const ColumnValues& values) {
    int64_t gaps = 0;
    for (int64_t row = 0; row < job.table.rows(); ++row) {
      if (!std::isnan(values[row])) continue;
      labelled[row] = false;
      ++gaps;
    }
    return ColumnVerdict{column.name, "target", with_gaps(reason, gaps, "whose rows are left out")};
  };
  if (facts.distinct < 2) {
    throw Error(
        job.table.is_folder
            ? fmt::format("{} needs a folder of images or sounds for each of two classes or more",
                          job.table.name)
            : fmt::format("{}: `{}` has fewer than two values, so there is nothing to predict",
                          job.table.name, column.name));
  }
  if (!holds_classes(job, column, facts)) {
    job.plan.number_targets.push_back(column.name);
    if (facts.survey.kind() == Kind::time)
      return with_unlabelled(time_reason, time_values(context_of(job), column));
    const ColumnValues values = number_values(context_of(job), column);
    const std::optional<Skew> skew = skew_of(values.all());
    if (skew) job.plan.skews.push_back(*skew);
    return with_unlabelled(skew ? "a number, with a long tail" : "a number", values);
  }

  const bool is_numbered = facts.survey.kind() == Kind::number && !job.table.is_folder;
  const std::vector<std::string> classes = categories_in(column).names;
  if (std::ssize(classes) > std::max(most_numbered_classes, job.table.rows() * 9 / 10)) {
    throw Error(fmt::format("{}: `{}` has {} values in {} rows, too many to learn as classes",
                            job.table.name, column.name, classes.size(), job.table.rows()));
  }
  job.plan.class_targets.push_back({column.name, classes});
  std::string reason = fmt::format("{} classes", classes.size());
  if (is_numbered && classes.size() > 2 && job.request.task == LearningTask::unknown)
    reason += fmt::format(" (for an amount, pass {})", vocabulary().regression);
  const ColumnValues labels = category_values(column, classes);
  return with_unlabelled(reason + remark_on_rare_class(classes, labels, job.table.rows()), labels);
}

}  // namespace

void plan_targets(TablePlanning& job, const std::vector<TableColumn*>& targets) {
  std::vector<bool> labelled(job.table.rows(), true);
  for (TableColumn* target : targets) job.verdict_on(*target) = plan_target(job, *target, labelled);
  TablePlan& plan = job.plan;
  if (plan.skews.size() < plan.number_targets.size()) plan.skews.clear();
  plan.targets_have_gaps = std::ranges::count(labelled, false) > 0;
  job.table.keep_rows(labelled);
}

}  // namespace dagweft
