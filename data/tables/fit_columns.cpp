#include <dagweft/data/tables/fit_columns.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include <dagweft/data/scaling.hpp>
#include <dagweft/data/tables/categories.hpp>
#include <dagweft/data/tables/category_room.hpp>
#include <dagweft/data/tables/cell_text.hpp>
#include <dagweft/data/tables/dates.hpp>
#include <dagweft/data/tables/encoding.hpp>
#include <dagweft/support/parallel.hpp>

namespace dagweft {
namespace {

using Kind = FittedColumn::Kind;

/// Of the cells that are not missing.
Moments column_moments(const ColumnValues& values, Kind kind, Rows rows) {
  const auto value_at = [&](int64_t row) {
    return kind == Kind::date ? years_since_2000(values[row]) : values[row];
  };
  const auto first =
      std::ranges::find_if(rows, [&](int64_t row) { return !std::isnan(values[row]); });
  Moments moments(first == rows.end() ? 0 : value_at(*first));
  for (const int64_t row : rows) {
    if (const double value = value_at(row); !std::isnan(value)) moments.add(value);
  }
  return moments;
}

/// Notes categories that differ only in case or spacing. They stay separate, since the difference
/// may be meant, as in the codes `a` and `A`.
void note_near_twins(const OpenTable& open, const FittedColumn& column) {
  std::unordered_map<std::string, const std::string*> seen;
  for (const std::string& name : column.categories) {
    const auto [twin, is_new] = seen.emplace(loose_key(name), &name);
    if (is_new) continue;
    return open.job.note(fmt::format(
        "{}: {} and {} in column `{}` differ only in case or spelling, but count as two categories",
        open.table.name, shown_cell(*twin->second), shown_cell(name), column.name));
  }
}

/// Notes features on a large scale, since initial weights and learning rates assume numbers near 1.
void note_unscaled(const ReadJob& job, const InputSpec& input,
                   const std::vector<FittedColumn>& columns, const std::vector<Moments>& moments) {
  constexpr double largest_usual = 50;
  if (input.dtype != DType::float32 || input.standardized() || !input["std"].is_null()) return;
  for (size_t index = 0; index < columns.size(); ++index) {
    if (columns[index].kind != Kind::number || moments[index].empty()) continue;
    const double size = std::hypot(moments[index].mean(), moments[index].deviation());
    if (size <= largest_usual) continue;
    return job.note(
        fmt::format("`{}` holds numbers around {:.0f}, which train badly unless "
                    "`data.inputs.{}.standardize` is true",
                    columns[index].name, size, input.name));
  }
}

/// Refuses free text for an input of token ids, where each whole text would become one category.
void refuse_texts_as_tokens(const OpenTable& open, const InputSpec& input,
                            const TableColumn& column, bool is_alone) {
  if (input.dtype != DType::int32 || input.is_single()) return;
  const auto is_sentence = [](const std::string& text) {
    return std::ranges::count(trimmed(text), ' ') >= 2;
  };
  const bool has_sentences =
      std::ranges::count_if(column.texts, is_sentence) * 2 > open.table.rows();
  if (!is_alone && (!has_sentences || std::ranges::all_of(input.shape, &Dim::fixed))) return;
  throw input.mismatch(
      fmt::format("column `{}` of {} holds one text a row", column.name, open.table.name), {},
      "give the texts' tokens as an array, or for one category a row make the shape [\"batch\"]");
}

void require_few_categories(const OpenTable& open, const InputSpec& input,
                            const FittedColumn& column) {
  const int64_t count = std::ssize(column.categories) + column.unseen;
  const bool has_two_values = input.dtype == DType::boolean || input.is_yes_or_no();
  if (count > 2 && has_two_values && (input.is_single() || !is_one_hot(input, column))) {
    throw input.mismatch(
        fmt::format("column `{}` of {} has {} categories", column.name, open.table.name, count), {},
        input.is_target ? "for more than two classes, use `cross_entropy` and an int32 label" : "");
  }
  if (is_one_hot(input, column) && count > max_one_hot_width) {
    throw Error(fmt::format("{}: column `{}` has {} categories; the limit for one-hot is {}",
                            open.table.name, column.name, count, max_one_hot_width),
                {}, "leave it out, or feed it to an embedding through an int32 input");
  }
}

CountedColumn fit_categories(const OpenTable& open, const InputSpec& input, TableColumn& column,
                             Rows rows, FittedColumn& fitted) {
  fitted.categories = input.stated_categories();
  if (fitted.categories.empty()) {
    require_training_rows(input, rows, fmt::format("categories in `{}`", column.name));
    fitted.categories = categories_in(column, rows).names;
    fitted.unseen = std::ssize(categories_in(column).names) - std::ssize(fitted.categories);
    if (fitted.categories.empty()) fitted.unseen = std::max<int64_t>(fitted.unseen, 1);
    note_near_twins(open, fitted);
  }
  if (input.is_target && input.is_single() && input["values"].is_null()) {
    const int64_t before = std::ssize(fitted.categories);
    fitted.categories = inherit_classes(open, input, fitted.categories);
    fitted.unseen = std::max<int64_t>(0, fitted.unseen + before - std::ssize(fitted.categories));
  }
  require_few_categories(open, input, fitted);
  CountedColumn counted{&fitted, std::vector<int64_t>(fitted.categories.size())};
  const ColumnValues values = category_values(column, fitted.categories);
  for (const int64_t row : rows) {
    ++(values[row] >= 0 ? counted.counts[static_cast<size_t>(values[row])] : counted.other_rows);
  }
  return counted;
}

void fit_all_categories(const OpenTable& open, const InputSpec& input,
                        const std::vector<TableColumn*>& columns, Rows rows, FittedInput& fitted) {
  std::vector<CountedColumn> counted;
  for (size_t index = 0; index < columns.size(); ++index) {
    FittedColumn& column = fitted.columns[index];
    if (FittedColumn::is_media(column.kind)) column.kind = Kind::category;
    if (column.kind != Kind::category) {
      counted.push_back({&column});
      continue;
    }
    refuse_texts_as_tokens(open, input, *columns[index], columns.size() == 1);
    counted.push_back(fit_categories(open, input, *columns[index], rows, column));
  }
  if (input.dtype == DType::int32) place_indices(open.job, open.table.name, input, counted);
  if (input.dtype == DType::float32) place_one_hot(open.job, open.table.name, input, counted);
  if (input.is_target && columns.size() == 1 && input["values"].is_null()) {
    fitted.classes = fitted.columns[0].categories;
  }
}

/// Fits the value that fills missing cells. A feature with no values in the training rows reads as
/// 0, like a constant one.
void fit_fill(const OpenTable& open, const InputSpec& input, const Moments& moments, Rows rows,
              FittedColumn& column) {
  if (moments.empty() && !rows.empty()) {
    const std::string fault = fmt::format("{}: column `{}` has no values in the rows for training",
                                          open.table.name, column.name);
    if (input.is_target || input.is_single()) {
      throw Error(fault, {}, fmt::format("leave it out of `{}`", input.name));
    }
    open.job.note(fault + ", so the model learns nothing from it");
    // Treat it as a category with no known values, since values in held-out rows would otherwise
    // reach weights that were never trained.
    if (column.kind != Kind::category && column.kind != Kind::date) {
      column = {.name = column.name, .kind = Kind::category, .unseen = 1};
    }
  } else if (column.kind != Kind::category) {
    column.fill = rows.empty() ? NAN : moments.mean();
    if (input.dtype != DType::float32) column.fill = std::round(column.fill);
  }
}

/// The mean, unless a few huge values such as 999999999 put it so far from the usual ones that
/// float32 could no longer tell those apart. Then it is the median.
double centre_of(const ColumnValues& values, Kind kind, Rows rows, double mean) {
  constexpr size_t most_sorted = 256;
  constexpr double farthest_mean = 1e4;
  std::vector<double> some;
  for (size_t at = 0; kind == Kind::number && at < rows.size();
       at += 1 + rows.size() / most_sorted) {
    if (!std::isnan(values[rows[at]])) some.push_back(values[rows[at]]);
  }
  if (some.empty()) return mean;
  std::ranges::sort(some);
  const double median = some[some.size() / 2];
  const double spread = some[some.size() * 3 / 4] - some[some.size() / 4];
  return spread > 0 && std::abs(mean - median) > farthest_mean * spread ? median : mean;
}

void add_scaling(const InputSpec& input, const FittedColumn& column, const Moments& moments,
                 const ColumnValues& values, Rows rows, Scaling& scaling) {
  // Flags, one-hot values and the sines of dates need no scaling.
  const bool scales =
      column.kind != Kind::category && column.kind != Kind::boolean && !moments.empty();
  const size_t end = scaling.mean.size() + encoded_width(input, column);
  scaling.mean.push_back(scales ? centre_of(values, column.kind, rows, moments.mean()) : 0);
  const bool is_float32 = values.column->type == CellType::float32;
  scaling.deviation.push_back(
      scales ? safe_deviation(moments.mean(), moments.deviation(), is_float32) : 1);
  scaling.mean.resize(end, 0);
  scaling.deviation.resize(end, 1);
}

}  // namespace

FittedInput fit_columns(const OpenTable& open, const InputSpec& input, Rows rows) {
  const std::vector<TableColumn*> columns = open.choice.of(input);
  const int threads = open.job.request->threads;
  FittedInput fitted{.columns = std::vector<FittedColumn>(columns.size())};
  run_jobs(std::ssize(columns), threads, [&](int64_t index) {
    fitted.columns[index] = {columns[index]->name, open.reader.kind_of(input, *columns[index])};
  });
  if (columns.size() == 1 && FittedColumn::is_media(fitted.columns[0].kind)) return fitted;
  fit_all_categories(open, input, columns, rows, fitted);

  const std::vector<ColumnValues> values = open.reader.values_of(columns, fitted.columns);
  std::vector<Moments> moments(columns.size());
  run_jobs(std::ssize(columns), threads, [&](int64_t index) {
    moments[index] = column_moments(values[index], fitted.columns[index].kind, rows);
  });
  if (!rows.empty() && !flags_missing(input))
    note_unscaled(open.job, input, fitted.columns, moments);
  const bool scales =
      input.standardized() && input.shape.size() < 2 && input.dtype == DType::float32;
  if (scales) require_training_rows(input, rows, "mean and deviation");
  for (size_t index = 0; index < columns.size(); ++index) {
    FittedColumn& column = fitted.columns[index];
    // Without training rows no format is stored, so each file's format is guessed anew.
    if (!rows.empty()) column.format = values[index].format;
    fit_fill(open, input, moments[index], rows, column);
    if (scales) add_scaling(input, column, moments[index], values[index], rows, fitted.scaling);
  }
  return fitted;
}

}  // namespace dagweft
