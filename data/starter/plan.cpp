#include <dagweft/data/starter/plan.hpp>

#include <algorithm>
#include <numeric>

#include <fmt/format.h>

#include <dagweft/data/input_spec.hpp>
#include <dagweft/data/shuffle.hpp>
#include <dagweft/data/starter/planning.hpp>
#include <dagweft/data/starter/time_features.hpp>
#include <dagweft/data/tables/categories.hpp>
#include <dagweft/data/tables/column_choice.hpp>
#include <dagweft/support/vocabulary.hpp>

namespace dagweft {
namespace {

constexpr size_t rows_searched_for_leaks = 1000;

std::vector<TableColumn*> find_targets(const TablePlanning& job) {
  if (job.table.is_folder) return {&job.table.columns[1]};
  if (job.request.target.empty()) {
    throw Error(fmt::format("say which column to predict, with {}", vocabulary().target), {},
                fmt::format("{} has {}", job.table.name, listed_names(job.table.header)));
  }
  return columns_named(job.table, {job.request.target});
}

void find_leaks(TablePlanning& job, const std::vector<TableColumn*>& targets) {
  if (!job.plan.media_column.empty()) return;
  std::vector<int64_t> rows = shuffled(job.table.rows(), 0);
  rows.resize(std::min(rows.size(), rows_searched_for_leaks));
  for (const TableColumn* target : targets) {
    const bool has_classes = std::ranges::count(job.plan.number_targets, target->name) == 0;
    for (const TableColumn& column : job.table.columns) {
      if (job.verdict_on(column).role != "feature" ||
          !gives_away(column, *target, has_classes, rows))
        continue;
      job.plan.leaks.push_back({column.name, target->name});
    }
  }
}

}  // namespace

ColumnFacts TablePlanning::facts_of(TableColumn& column) const {
  ColumnFacts facts = column_facts(column);
  if (is_among(categorical, column) || facts.survey.kind() == FittedColumn::Kind::category ||
      table.is_folder) {
    const Categories categories = categories_in(column);
    const int64_t filled = std::reduce(categories.counts.begin(), categories.counts.end());
    facts.distinct = std::ssize(categories.names);
    // Some words that mark a missing number are categories.
    facts.survey.words += filled - facts.survey.filled();
    facts.survey.missing = table.rows() - filled;
  }
  return facts;
}

bool is_among(const std::vector<TableColumn*>& columns, const TableColumn& column) {
  return std::ranges::count(columns, &column) > 0;
}

std::string with_gaps(std::string reason, int64_t missing, std::string_view fate) {
  if (missing > 0) reason += fmt::format("; {} missing, {}", missing, fate);
  return reason;
}

TablePlan plan_table(DataTable& table, const StarterRequest& request, FeatureKind wanted) {
  TablePlanning job{table, request, wanted, {.rows = table.rows()}};
  TablePlan& plan = job.plan;
  plan.verdicts.resize(table.columns.size());
  const std::vector<TableColumn*> targets = find_targets(job);
  job.excluded = columns_named(table, request.excluded);
  job.categorical = columns_named(table, request.categorical);
  plan_targets(job, targets);
  plan_features(job, targets);
  plan.held_out = choose_split(table, request, plan.verdicts);
  if (wanted != FeatureKind::any) return std::move(plan);
  if (std::ranges::count(plan.verdicts, "feature", &ColumnVerdict::role) == 0) {
    throw Error(fmt::format("{} has no column to learn from", table.name), {},
                "besides the target, it holds only identifiers and columns that never change");
  }
  drop_confounded_time(table, request.table_format, plan);
  if (!job.is_sole_feature) find_leaks(job, targets);
  return std::move(plan);
}

}  // namespace dagweft
