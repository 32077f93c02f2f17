// Which input each of a table's other columns goes to, and which are left out.

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include <fmt/format.h>

#include <dagweft/data/sound/clip.hpp>
#include <dagweft/data/starter/planning.hpp>
#include <dagweft/data/tables/categories.hpp>
#include <dagweft/data/tables/category_room.hpp>
#include <dagweft/data/tables/column_choice.hpp>
#include <dagweft/data/tables/encoding.hpp>
#include <dagweft/data/tables/media_folder.hpp>
#include <dagweft/support/vocabulary.hpp>

namespace dagweft {
namespace {

using Kind = FittedColumn::Kind;

constexpr int64_t most_one_hot = 100;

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

/// The column with the most text. A second one of sentences makes a pair with it.
void choose_text(TablePlanning& job,
                 const std::vector<std::pair<TableColumn*, ColumnFacts>>& columns) {
  std::multimap<int64_t, const TableColumn*, std::greater<>> by_bytes;
  std::set<const TableColumn*> chosen;
  for (const auto& [column, facts] : columns) {
    if (facts.survey.kind() != Kind::category || is_among(job.excluded, *column)) continue;
    const TextSize size = size_of_text(*column);
    by_bytes.emplace(size.bytes, column);
    if (size.spaces >= 2 * job.table.rows() && facts.distinct > most_numbered_classes)
      chosen.insert(column);
  }
  if (by_bytes.empty())
    throw Error(fmt::format("the pretrained network reads text, but {} has no column of any",
                            job.table.name));
  const auto sentences = [&](const auto& entry) { return chosen.contains(entry.second); };
  std::set<const TableColumn*> taken;
  for (const auto& entry : by_bytes | std::views::filter(sentences) | std::views::take(2))
    taken.insert(entry.second);
  if (taken.empty()) taken.insert(by_bytes.begin()->second);
  for (const TableColumn* column : taken) job.plan.text_columns.push_back(column->name);
}

/// Whether the model can learn from a column of such files.
bool suits_model(const TablePlanning& job, Kind kind) {
  return kind == Kind::image || (kind == Kind::sound && job.wanted == FeatureKind::any);
}

std::string_view reason_to_leave_out(const TablePlanning& job, const TableColumn& column,
                                     const ColumnFacts& facts, Kind kind) {
  const int64_t filled = facts.survey.filled();
  if (!job.plan.media_column.empty()) return "the model learns from the files";
  if (filled == 0) return "empty";
  if (facts.distinct == 1 && facts.survey.missing == 0) return "always the same";
  if (filled < 5 && filled * 10 < job.table.rows()) return "almost empty";
  if (is_among(job.categorical, column)) return "";
  if (kind == Kind::category) {
    const bool is_many =
        facts.distinct > 10 || (facts.distinct == job.table.rows() && !job.is_sole_feature);
    if (!facts.is_mostly_distinct() || !is_many) return "";
    return facts.survey.kind() == Kind::number ? "an identifier"
                                               : "an identifier: its values hardly repeat";
  }
  if (kind != Kind::number || !facts.is_whole || job.is_sole_feature) return "";
  if (hint_in_name(column.name) == NameHint::serial && facts.distinct * 10 > filled * 9)
    return "an identifier";
  return facts.distinct == filled && facts.is_unbroken && filled > 20
             ? "an identifier: it counts the rows"
             : "";
}

/// Words among numbers may be slips, which are errors; marks of a missing value; or categories.
Kind kind_with_words(TablePlanning& job, const TableColumn& column, const ColumnFacts& facts) {
  const int64_t others = facts.survey.filled() - facts.survey.numbers;
  const bool are_common = others * 50 >= facts.survey.filled();
  const bool are_marks =
      facts.words_may_mark_gaps() && std::ranges::count(facts.words, column.name) == 0;
  if (others < 2 || (!are_common && !are_marks)) return Kind::number;
  const bool are_many = facts.words.size() > 2 && !are_marks;
  if (are_common && (are_many || facts.distinct <= most_numbered_classes)) return Kind::category;
  for (const std::string& word : facts.words) {
    if (std::ranges::count(job.plan.missing_words, word) == 0)
      job.plan.missing_words.push_back(word);
  }
  return Kind::number;
}

Kind feature_kind(TablePlanning& job, const TableColumn& column, const ColumnFacts& facts) {
  const Kind kind = facts.survey.kind();
  if (FittedColumn::is_media(kind) || is_among(job.categorical, column)) return Kind::category;
  if (kind != Kind::number) return kind;
  const bool holds_codes = facts.has_padded_codes || hint_in_name(column.name) == NameHint::code;
  if (facts.has_long_ids && facts.is_whole) return Kind::category;
  if (holds_codes && facts.is_whole && !job.is_sole_feature) return Kind::category;
  return kind_with_words(job, column, facts);
}

std::string plan_media(TablePlanning& job, const TableColumn& column,
                       const ColumnFacts& facts) try {
  if (facts.survey.kind() == Kind::sound) {
    job.plan.sound = plan_sounds(measure_sounds(media_files(job.table, column), 0));
    return job.plan.sound->summary;
  }
  const Sizes& shape = job.plan.image_shape = typical_image_shape(job.table, column);
  return fmt::format("{} images, at {} by {}", shape[0] == 1 ? "grey" : "colour", shape[2],
                     shape[1]);
} catch (const Error& error) {
  if (job.table.is_folder || job.is_sole_feature) throw;
  Diagnostics faults = error.diagnostics();
  faults[0].notes.push_back(fmt::format("to learn from the other columns, leave `{}` out with {}",
                                        column.name, vocabulary().exclude));
  throw Error(std::move(faults));
}

ColumnVerdict plan_number(TablePlanning& job, const TableColumn& column, const ColumnFacts& facts,
                          Kind kind) {
  const bool is_flag = kind == Kind::boolean || (kind == Kind::number && facts.is_flag);
  (is_flag ? job.plan.flags : job.plan.numbers)
      .add(column.name, kind == Kind::date ? date_width : 1);
  if (facts.survey.missing > 0) job.plan.gaps.add(column.name);
  const Json& unit = job.request.table_format["units"][column.name];
  std::string reason = unit.is_text() ? "a number, in " + unit.text() : "a number";
  if (kind == Kind::boolean) reason = "true or false";
  if (kind == Kind::time) reason = time_reason;
  if (kind == Kind::date) reason = "a date: its trend, and its place in the year, week and day";
  return {column.name, "feature",
          with_gaps(reason, facts.survey.missing, "flagged and filled with the mean")};
}

ColumnVerdict plan_category(TablePlanning& job, TableColumn& column, const ColumnFacts& facts) {
  // Another export may lack the few words that make it more than numbers.
  if (facts.survey.kind() != Kind::category || facts.survey.numbers > 0)
    job.plan.categorical.push_back(column.name);
  const int64_t count = std::ssize(categories_in(column).names);
  const bool is_embedded = count > most_one_hot;
  const int64_t places = count + spare_places(count);
  is_embedded ? job.plan.embedded.add(column.name) : job.plan.one_hot.add(column.name, places);
  if (is_embedded) job.plan.embedding_rows += places + 1;
  const std::string reason =
      fmt::format("{} categories, {}", count, is_embedded ? "embedded" : "one-hot");
  return {column.name, "feature", with_gaps(reason, facts.survey.missing, "taken as unknown")};
}

ColumnVerdict plan_feature(TablePlanning& job, TableColumn& column, const ColumnFacts& facts) {
  if (is_among(job.excluded, column)) return {column.name, "left out", "as asked"};
  if (job.request.time.empty() && !job.request.group.empty() &&
      is_among(columns_named(job.table, {job.request.group}), column))
    return {column.name, "left out", "its groups are held out, so new ones will come"};
  if (std::ranges::count(job.plan.text_columns, column.name) > 0)
    return {column.name, "feature",
            job.plan.text_columns.size() == 1 ? "text" : "text, one of a pair"};
  if (job.wanted == FeatureKind::text)
    return {column.name, "left out", "the model learns from the text"};
  if (column.name == job.plan.media_column && job.wanted == FeatureKind::image)
    return {column.name, "feature", "images"};
  if (column.name == job.plan.media_column)
    return {column.name, "feature", plan_media(job, column, facts)};
  const bool may_be_text = job.plan.media_column.empty() && !is_among(job.categorical, column);
  if (const int64_t ngrams = may_be_text ? free_text_length(column, facts) : 0; ngrams > 0) {
    job.plan.free_texts.push_back({column.name, ngrams});
    return {
        column.name, "feature",
        with_gaps("free text, as words and pairs of them", facts.survey.missing, "taken as empty")};
  }
  const Kind kind = feature_kind(job, column, facts);
  if (const std::string_view reason = reason_to_leave_out(job, column, facts, kind);
      !reason.empty()) {
    return {column.name, "left out", std::string(reason)};
  }
  return kind == Kind::category ? plan_category(job, column, facts)
                                : plan_number(job, column, facts, kind);
}

}  // namespace

void plan_features(TablePlanning& job, const std::vector<TableColumn*>& targets) {
  std::string& media_column = job.plan.media_column;
  std::vector<std::pair<TableColumn*, ColumnFacts>> others;
  for (TableColumn& column : job.table.columns) {
    if (is_among(targets, column)) continue;
    const ColumnSurvey& survey = others.emplace_back(&column, job.facts_of(column)).second.survey;
    if (suits_model(job, survey.kind()) && media_column.empty() && !is_among(job.excluded, column))
      media_column = column.name;
  }
  job.is_sole_feature = others.size() == 1;
  if (job.wanted == FeatureKind::text) choose_text(job, others);
  if (job.wanted == FeatureKind::image && media_column.empty())
    throw Error(fmt::format("the pretrained network reads images, but {} has no paths of any",
                            job.table.name));
  for (const auto& [column, facts] : others)
    job.verdict_on(*column) = plan_feature(job, *column, facts);
}

}  // namespace dagweft
