#include <dagweft/data/starter/plan.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>
#include <set>

#include <fmt/format.h>

#include <dagweft/data/input_spec.hpp>
#include <dagweft/data/shuffle.hpp>
#include <dagweft/data/sound/clip.hpp>
#include <dagweft/data/starter/column_facts.hpp>
#include <dagweft/data/starter/time_features.hpp>
#include <dagweft/data/tables/categories.hpp>
#include <dagweft/data/tables/category_room.hpp>
#include <dagweft/data/tables/cell_text.hpp>
#include <dagweft/data/tables/column_choice.hpp>
#include <dagweft/data/tables/encoding.hpp>
#include <dagweft/data/tables/media_folder.hpp>
#include <dagweft/support/vocabulary.hpp>

namespace dagweft {
namespace {

using Kind = FittedColumn::Kind;

constexpr int64_t most_one_hot = 100;
/// Whole numbers with no more values than this are taken for classes.
constexpr int64_t most_numbered_classes = 20;
constexpr const char* time_reason = "a time, as a number: 1:30 is 1.5";
constexpr size_t rows_searched_for_leaks = 1000;

bool is_among(const std::vector<TableColumn*>& columns, const TableColumn& column) {
  return std::ranges::count(columns, &column) > 0;
}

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

std::string with_gaps(std::string reason, const ColumnSurvey& survey, std::string_view fate) {
  if (survey.missing > 0) reason += fmt::format("; {} missing, {}", survey.missing, fate);
  return reason;
}

struct TextSize {
  int64_t bytes = 0;
  int64_t spaces = 0;
};

TextSize size_of_text(const TableColumn& column) {
  TextSize size;
  const std::vector<int64_t> counts = column.text_counts();
  for (size_t text = 0; text < counts.size(); ++text) {
    size.bytes += counts[text] * std::ssize(column.texts[text]);
    size.spaces += counts[text] * std::ranges::count(column.texts[text], ' ');
  }
  return size;
}

class TablePlanner {
 public:
  TablePlanner(DataTable& table, const StarterRequest& request, FeatureKind wanted)
      : table_(table), request_(request), wanted_(wanted), plan_{.rows = table.rows()} {}

  TablePlan run() {
    plan_.verdicts.resize(table_.columns.size());
    const std::vector<TableColumn*> targets = find_targets();
    excluded_ = columns_named(table_, request_.excluded);
    categorical_ = columns_named(table_, request_.categorical);
    std::vector<bool> labelled(table_.rows(), true);
    for (TableColumn* target : targets) verdict_on(*target) = plan_target(*target, labelled);
    if (plan_.skews.size() < plan_.number_targets.size()) plan_.skews.clear();
    plan_.targets_have_gaps = std::ranges::count(labelled, false) > 0;
    table_.keep_rows(labelled);

    std::vector<std::pair<TableColumn*, ColumnFacts>> others;
    for (TableColumn& column : table_.columns) {
      if (is_among(targets, column)) continue;
      const ColumnSurvey& survey = others.emplace_back(&column, facts_of(column)).second.survey;
      if (suits(survey.kind()) && plan_.media_column.empty() && !is_among(excluded_, column))
        plan_.media_column = column.name;
    }
    is_sole_feature_ = others.size() == 1;
    if (wanted_ == FeatureKind::text) choose_text(others);
    if (wanted_ == FeatureKind::image && plan_.media_column.empty())
      throw Error(fmt::format("the pretrained network reads images, but {} has no paths of any",
                              table_.name));
    for (const auto& [column, facts] : others) verdict_on(*column) = plan_feature(*column, facts);
    plan_.held_out = choose_split(table_, request_, plan_.verdicts);
    if (wanted_ != FeatureKind::any) return std::move(plan_);
    if (std::ranges::count(plan_.verdicts, "feature", &ColumnVerdict::role) == 0) {
      throw Error(fmt::format("{} has no column to learn from", table_.name), {},
                  "besides the target, it holds only identifiers and columns that never change");
    }
    drop_confounded_time(table_, request_.table_format, plan_);
    if (!is_sole_feature_) find_leaks(targets);
    return std::move(plan_);
  }

 private:
  ColumnVerdict& verdict_on(const TableColumn& column) {
    return plan_.verdicts[&column - table_.columns.data()];
  }

  /// Whether the model can learn from a column of such files.
  bool suits(Kind kind) const {
    return kind == Kind::image || (kind == Kind::sound && wanted_ == FeatureKind::any);
  }

  ColumnContext context() {
    const auto decimal_of_file = [this] {
      std::vector<TableColumn*> columns;
      for (TableColumn& column : table_.columns) {
        const bool has_numbers = survey_column(column).kind() == Kind::number;
        if (has_numbers && !is_among(excluded_, column)) columns.push_back(&column);
      }
      return shown_decimal(columns);
    };
    return {.table = table_, .settings = request_.table_format, .decimal_of_file = decimal_of_file};
  }

  /// Numbers that are names differ as their texts do, such as `1.1` and `1.10`.
  ColumnFacts facts_of(TableColumn& column) const {
    ColumnFacts facts = column_facts(column);
    if (is_among(categorical_, column) || facts.survey.kind() == Kind::category ||
        table_.is_folder) {
      const Categories categories = categories_in(column);
      const int64_t filled = std::reduce(categories.counts.begin(), categories.counts.end());
      facts.distinct = std::ssize(categories.names);
      // Some words that mark a missing number are categories.
      facts.survey.words += filled - facts.survey.filled();
      facts.survey.missing = table_.rows() - filled;
    }
    return facts;
  }

  /// The column with the most text. A second one of sentences makes a pair with it.
  void choose_text(const std::vector<std::pair<TableColumn*, ColumnFacts>>& columns) {
    std::multimap<int64_t, const TableColumn*, std::greater<>> by_bytes;
    std::set<const TableColumn*> chosen;
    for (const auto& [column, facts] : columns) {
      if (facts.survey.kind() != Kind::category || is_among(excluded_, *column)) continue;
      const TextSize size = size_of_text(*column);
      by_bytes.emplace(size.bytes, column);
      if (size.spaces >= 2 * table_.rows() && facts.distinct > most_numbered_classes)
        chosen.insert(column);
    }
    if (by_bytes.empty())
      throw Error(fmt::format("the pretrained network reads text, but {} has no column of any",
                              table_.name));
    const auto sentences = [&](const auto& entry) { return chosen.contains(entry.second); };
    std::set<const TableColumn*> taken;
    for (const auto& entry : by_bytes | std::views::filter(sentences) | std::views::take(2))
      taken.insert(entry.second);
    if (taken.empty()) taken.insert(by_bytes.begin()->second);
    for (const TableColumn* column : taken) plan_.text_columns.push_back(column->name);
  }

  std::vector<TableColumn*> find_targets() {
    if (table_.is_folder) return {&table_.columns[1]};
    if (request_.target.empty()) {
      throw Error(fmt::format("say which column to predict, with {}", vocabulary().target), {},
                  fmt::format("{} has {}", table_.name, listed_names(table_.header)));
    }
    return columns_named(table_, {request_.target});
  }

  void find_leaks(const std::vector<TableColumn*>& targets) {
    if (!plan_.media_column.empty()) return;
    std::vector<int64_t> rows = shuffled(table_.rows(), 0);
    rows.resize(std::min(rows.size(), rows_searched_for_leaks));
    for (const TableColumn* target : targets) {
      const bool has_classes = std::ranges::count(plan_.number_targets, target->name) == 0;
      for (const TableColumn& column : table_.columns) {
        if (verdict_on(column).role != "feature" || !gives_away(column, *target, has_classes, rows))
          continue;
        plan_.leaks.push_back({column.name, target->name});
      }
    }
  }

  bool holds_classes(const TableColumn& column, const ColumnFacts& facts) const {
    if (table_.is_folder) return true;
    if (request_.task != LearningTask::unknown)
      return request_.task == LearningTask::classification;
    if (is_among(categorical_, column)) return true;
    if (facts.survey.kind() == Kind::time) return facts.distinct <= most_numbered_classes;
    if (facts.survey.kind() != Kind::number || facts.distinct == 2) return true;
    const std::string key = loose_key(column.name);
    const bool is_named_so = key == "class" || key == "label" || key == "category";
    const bool repeats = facts.distinct * 3 <= facts.survey.filled();
    return facts.is_whole && repeats && (facts.distinct <= most_numbered_classes || is_named_so);
  }

  ColumnVerdict plan_target(TableColumn& column, std::vector<bool>& labelled) {
    const ColumnFacts facts = facts_of(column);
    const auto with_unlabelled = [&](const std::string& reason, const ColumnValues& values) {
      ColumnSurvey gaps;
      for (int64_t row = 0; row < table_.rows(); ++row) {
        if (!std::isnan(values[row])) continue;
        labelled[row] = false;
        ++gaps.missing;
      }
      return ColumnVerdict{column.name, "target",
                           with_gaps(reason, gaps, "whose rows are left out")};
    };
    if (facts.distinct < 2) {
      throw Error(
          table_.is_folder
              ? fmt::format("{} needs a folder of images or sounds for each of two classes or more",
                            table_.name)
              : fmt::format("{}: `{}` has fewer than two values, so there is nothing to predict",
                            table_.name, column.name));
    }
    if (!holds_classes(column, facts)) {
      plan_.number_targets.push_back(column.name);
      if (facts.survey.kind() == Kind::time)
        return with_unlabelled(time_reason, time_values(context(), column));
      const ColumnValues values = number_values(context(), column);
      const std::optional<Skew> skew = skew_of(values.all());
      if (skew) plan_.skews.push_back(*skew);
      return with_unlabelled(skew ? "a number, with a long tail" : "a number", values);
    }

    const bool is_numbered = facts.survey.kind() == Kind::number && !table_.is_folder;
    const std::vector<std::string> classes = categories_in(column).names;
    if (std::ssize(classes) > std::max(most_numbered_classes, table_.rows() * 9 / 10)) {
      throw Error(fmt::format("{}: `{}` has {} values in {} rows, too many to learn as classes",
                              table_.name, column.name, classes.size(), table_.rows()));
    }
    plan_.class_targets.push_back({column.name, classes});
    std::string reason = fmt::format("{} classes", classes.size());
    if (is_numbered && classes.size() > 2 && request_.task == LearningTask::unknown)
      reason += fmt::format(" (for an amount, pass {})", vocabulary().regression);
    const ColumnValues labels = category_values(column, classes);
    return with_unlabelled(reason + remark_on_rare_class(classes, labels, table_.rows()), labels);
  }

  std::string_view reason_to_leave_out(const TableColumn& column, const ColumnFacts& facts,
                                       Kind kind) const {
    const int64_t filled = facts.survey.filled();
    if (!plan_.media_column.empty()) return "the model learns from the files";
    if (filled == 0) return "empty";
    if (facts.distinct == 1 && facts.survey.missing == 0) return "always the same";
    if (filled < 5 && filled * 10 < table_.rows()) return "almost empty";
    if (is_among(categorical_, column)) return "";
    if (kind == Kind::category) {
      const bool is_many =
          facts.distinct > 10 || (facts.distinct == table_.rows() && !is_sole_feature_);
      if (!facts.is_mostly_distinct() || !is_many) return "";
      return facts.survey.kind() == Kind::number ? "an identifier"
                                                 : "an identifier: its values hardly repeat";
    }
    if (kind != Kind::number || !facts.is_whole || is_sole_feature_) return "";
    if (hint_in_name(column.name) == NameHint::serial && facts.distinct * 10 > filled * 9)
      return "an identifier";
    return facts.distinct == filled && facts.is_unbroken && filled > 20
               ? "an identifier: it counts the rows"
               : "";
  }

  Kind feature_kind(const TableColumn& column, const ColumnFacts& facts) {
    const Kind kind = facts.survey.kind();
    if (FittedColumn::is_media(kind) || is_among(categorical_, column)) return Kind::category;
    if (kind != Kind::number) return kind;
    const bool holds_codes = facts.has_padded_codes || hint_in_name(column.name) == NameHint::code;
    if (facts.has_long_ids && facts.is_whole) return Kind::category;
    if (holds_codes && facts.is_whole && !is_sole_feature_) return Kind::category;
    return kind_with_words(column, facts);
  }

  /// Words among numbers may be slips, which are errors; marks of a missing value; or categories.
  Kind kind_with_words(const TableColumn& column, const ColumnFacts& facts) {
    const int64_t others = facts.survey.filled() - facts.survey.numbers;
    const bool are_common = others * 50 >= facts.survey.filled();
    const bool are_marks =
        facts.words.size() <= most_missing_words &&
        std::ranges::none_of(facts.words, [&](const std::string& word) {
          return word == column.name || word.find_first_of("0123456789") != std::string::npos;
        });
    if (others < 2 || (!are_common && !are_marks)) return Kind::number;
    const bool are_many = facts.words.size() > 2 && !are_marks;
    if (are_common && (are_many || facts.distinct <= most_numbered_classes)) return Kind::category;
    for (const std::string& word : facts.words) {
      if (std::ranges::count(plan_.missing_words, word) == 0) plan_.missing_words.push_back(word);
    }
    return Kind::number;
  }

  std::string plan_media(const TableColumn& column, const ColumnFacts& facts) try {
    if (facts.survey.kind() == Kind::sound) {
      plan_.sound = plan_sounds(measure_sounds(media_files(table_, column), 0));
      return plan_.sound->summary;
    }
    const Sizes& shape = plan_.image_shape = typical_image_shape(table_, column);
    return fmt::format("{} images, at {} by {}", shape[0] == 1 ? "grey" : "colour", shape[2],
                       shape[1]);
  } catch (const Error& error) {
    if (table_.is_folder || is_sole_feature_) throw;
    Diagnostics faults = error.diagnostics();
    faults[0].notes.push_back(fmt::format("to learn from the other columns, leave `{}` out with {}",
                                          column.name, vocabulary().exclude));
    throw Error(std::move(faults));
  }

  ColumnVerdict plan_feature(TableColumn& column, const ColumnFacts& facts) {
    if (is_among(excluded_, column)) return {column.name, "left out", "as asked"};
    if (request_.time.empty() && !request_.group.empty() &&
        is_among(columns_named(table_, {request_.group}), column))
      return {column.name, "left out", "its groups are held out, so new ones will come"};
    if (std::ranges::count(plan_.text_columns, column.name) > 0)
      return {column.name, "feature",
              plan_.text_columns.size() == 1 ? "text" : "text, one of a pair"};
    if (wanted_ == FeatureKind::text)
      return {column.name, "left out", "the model learns from the text"};
    if (column.name == plan_.media_column && wanted_ == FeatureKind::image)
      return {column.name, "feature", "images"};
    if (column.name == plan_.media_column)
      return {column.name, "feature", plan_media(column, facts)};
    const bool may_be_text = plan_.media_column.empty() && !is_among(categorical_, column);
    if (const int64_t ngrams = may_be_text ? free_text_length(column, facts) : 0; ngrams > 0) {
      plan_.free_texts.push_back({column.name, ngrams});
      return {column.name, "feature",
              with_gaps("free text, as words and pairs of them", facts.survey, "taken as empty")};
    }
    const Kind kind = feature_kind(column, facts);
    if (const std::string_view reason = reason_to_leave_out(column, facts, kind); !reason.empty()) {
      return {column.name, "left out", std::string(reason)};
    }
    return kind == Kind::category ? plan_category(column, facts) : plan_number(column, facts, kind);
  }

  ColumnVerdict plan_number(const TableColumn& column, const ColumnFacts& facts, Kind kind) {
    const bool is_flag = kind == Kind::boolean || (kind == Kind::number && facts.is_flag);
    (is_flag ? plan_.flags : plan_.numbers).add(column.name, kind == Kind::date ? date_width : 1);
    if (facts.survey.missing > 0) plan_.gaps.add(column.name);
    const Json& unit = request_.table_format["units"][column.name];
    std::string reason = unit.is_text() ? "a number, in " + unit.text() : "a number";
    if (kind == Kind::boolean) reason = "true or false";
    if (kind == Kind::time) reason = time_reason;
    if (kind == Kind::date) reason = "a date: its trend, and its place in the year, week and day";
    return {column.name, "feature",
            with_gaps(reason, facts.survey, "flagged and filled with the mean")};
  }

  ColumnVerdict plan_category(TableColumn& column, const ColumnFacts& facts) {
    // Another export may lack the few words that make it more than numbers.
    if (facts.survey.kind() != Kind::category || facts.survey.numbers > 0)
      plan_.categorical.push_back(column.name);
    const int64_t count = std::ssize(categories_in(column).names);
    const bool is_embedded = count > most_one_hot;
    const int64_t places = count + spare_places(count);
    is_embedded ? plan_.embedded.add(column.name) : plan_.one_hot.add(column.name, places);
    if (is_embedded) plan_.embedding_rows += places + 1;
    const std::string reason =
        fmt::format("{} categories, {}", count, is_embedded ? "embedded" : "one-hot");
    return {column.name, "feature", with_gaps(reason, facts.survey, "taken as unknown")};
  }

  DataTable& table_;
  const StarterRequest& request_;
  FeatureKind wanted_;
  TablePlan plan_;
  std::vector<TableColumn*> excluded_;
  std::vector<TableColumn*> categorical_;
  bool is_sole_feature_ = false;
};

}  // namespace

TablePlan plan_table(DataTable& table, const StarterRequest& request, FeatureKind wanted) {
  return TablePlanner(table, request, wanted).run();
}

}  // namespace dagweft
