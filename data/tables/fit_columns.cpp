#include <dagweft/data/tables/fit_columns.hpp>

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <dagweft/data/parallel.hpp>
#include <dagweft/data/scaling.hpp>
#include <dagweft/data/tables/cell_text.hpp>
#include <dagweft/data/tables/encoding.hpp>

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

/// They may be meant as different, as letters are, so they stay apart.
void note_near_twins(const ReadJob& job, const DataTable& table, const FittedColumn& column) {
  std::unordered_map<std::string, const std::string*> seen;
  for (const std::string& name : column.categories) {
    const auto [twin, is_new] = seen.emplace(loose_key(name), &name);
    if (is_new) continue;
    return job.note(fmt::format(
        "{}: {} and {} in column `{}` differ only in case or spelling, but count as two categories",
        table.name, shown_cell(*twin->second), shown_cell(name), column.name));
  }
}

/// Initial weights and learning rates are made for numbers near 1.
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

}  // namespace

ColumnFitter::ColumnFitter(const ReadJob& job, const DataTable& table, const ColumnChoice& choice)
    : job_(job), table_(table), choice_(choice) {
  const Json& given = job.settings["table"]["dates"];
  if (given.is_text()) date_order_.given = given.text();
  if (job.fitted) date_order_.seen = job.fitted->date_order;
}

Kind ColumnFitter::kind_of(const InputSpec& input, const TableColumn& column) const {
  const Kind kind = survey_column(column).kind();
  if (kind == Kind::image) return input.shape.size() < 2 ? Kind::category : kind;
  if (choice_.is_categorical(input, column)) return Kind::category;
  if ((kind == Kind::date || kind == Kind::time) && input.dtype != DType::float32)
    return Kind::category;
  // A label of true and false has names to predict.
  const bool is_label = input.is_target && std::ranges::all_of(input.shape, &Dim::is_one);
  return kind == Kind::boolean && is_label ? Kind::category : kind;
}

ColumnValues ColumnFitter::values_of(TableColumn& column, const FittedColumn& fitted) {
  switch (fitted.kind) {
    case Kind::number: return number_values(table_, column);
    case Kind::boolean: return boolean_values(table_, column);
    case Kind::date: return date_values(table_, column, date_order_);
    case Kind::time: return time_values(table_, column);
    default: return category_values(column, fitted.categories);
  }
}

FittedInput ColumnFitter::fit(const InputSpec& input, Rows rows) {
  const std::vector<TableColumn*> columns = choice_.of(input);
  const int threads = job_.request->threads;
  FittedInput fitted{.columns = std::vector<FittedColumn>(columns.size())};
  run_jobs(std::ssize(columns), threads, [&](int64_t index) {
    fitted.columns[index] = {columns[index]->name, kind_of(input, *columns[index])};
  });
  if (columns.size() == 1 && fitted.columns[0].kind == Kind::image) return fitted;

  std::vector<ColumnValues> values;
  for (size_t index = 0; index < columns.size(); ++index) {
    FittedColumn& column = fitted.columns[index];
    if (column.kind == Kind::image) column.kind = Kind::category;
    if (column.kind == Kind::category) fit_categories(input, *columns[index], rows, column);
    values.push_back(values_of(*columns[index], column));
  }
  if (input.dtype == DType::int32) place_indices(input, fitted.columns);
  if (input.is_target && columns.size() == 1 && input["values"].is_null()) {
    fitted.classes = fitted.columns[0].categories;
  }

  std::vector<Moments> moments(columns.size());
  run_jobs(std::ssize(columns), threads, [&](int64_t index) {
    moments[index] = column_moments(values[index], fitted.columns[index].kind, rows);
  });
  if (!rows.empty()) note_unscaled(job_, input, fitted.columns, moments);
  if (is_scaled_by_column(input)) require_training_rows(input, rows, "mean and deviation");
  for (size_t index = 0; index < columns.size(); ++index) {
    FittedColumn& column = fitted.columns[index];
    if (moments[index].empty() && !rows.empty()) {
      throw Error(fmt::format("{}: column `{}` has no values in the rows for training", table_.name,
                              column.name),
                  {}, fmt::format("leave it out of `{}`", input.name));
    }
    if (column.kind != Kind::category) column.fill = rows.empty() ? NAN : moments[index].mean();
    if (input.dtype != DType::float32) column.fill = std::round(column.fill);
    if (!is_scaled_by_column(input)) continue;
    // What is 0 or 1, or a sine, is on the right scale already.
    const bool scales = column.kind != Kind::category && column.kind != Kind::boolean;
    Scaling& scaling = fitted.scaling;
    const size_t end = scaling.mean.size() + encoded_width(input, column);
    scaling.mean.push_back(scales ? moments[index].mean() : 0);
    scaling.deviation.push_back(scales ? moments[index].deviation() : 1);
    scaling.mean.resize(end, 0);
    scaling.deviation.resize(end, 1);
  }
  return fitted;
}

void ColumnFitter::fit_categories(const InputSpec& input, TableColumn& column, Rows rows,
                                  FittedColumn& fitted) const {
  fitted.categories = setting_texts(input["classes"]);
  if (input["values"].is_object()) {
    fitted.categories.clear();
    for (const Member& value : input["values"].object()) fitted.categories.push_back(value.key);
  }
  if (!fitted.categories.empty()) return;
  require_training_rows(input, rows, fmt::format("categories in `{}`", column.name));
  fitted.categories = categories_in(column, rows);
  fitted.unseen = std::ssize(categories_in(column)) - std::ssize(fitted.categories);
  note_near_twins(job_, table_, fitted);
  const int64_t count = std::ssize(fitted.categories) + fitted.unseen;
  if (input.dtype == DType::boolean && count > 2) {
    throw input.mismatch(
        fmt::format("column `{}` of {} has {} categories", column.name, table_.name, count), {});
  }
  if (is_one_hot(input, fitted) && count > max_one_hot_width) {
    throw Error(fmt::format("{}: column `{}` has {} categories; the limit for one-hot is {}",
                            table_.name, column.name, count, max_one_hot_width),
                {}, "leave it out, or feed it to an embedding through an int32 input");
  }
}

void ColumnFitter::place_indices(const InputSpec& input, std::vector<FittedColumn>& columns) const {
  // Columns that reach one embedding together must not share its rows.
  const bool are_shared = !input.is_target && !input.limits.empty() &&
                          std::ranges::none_of(input.limits, &IndexLimit::is_partial);
  int64_t next = 0;
  for (int64_t place = 0; place < std::ssize(columns); ++place) {
    FittedColumn& column = columns[place];
    if (column.kind != Kind::category || !input["values"].is_null()) continue;
    column.first_index = are_shared ? next : 0;
    next = column.first_index + std::ssize(column.categories) + 1;
    const int64_t room = input.index_count(place).value_or(next);
    const int64_t count = std::ssize(column.categories);
    if (input.is_target && !input.limits.empty() && room > count + column.unseen) {
      job_.note(fmt::format("{}: `{}` has {} classes, but the model scores {}", table_.name,
                            column.name, count, room));
    }
    if (next - 1 <= room) continue;
    throw Error(
        fmt::format("{}: `{}` has {} {}, but the model has room for {} in `{}`", table_.name,
                    column.name, count, input.is_target ? "classes" : "categories",
                    room - column.first_index, input.name),
        input.span,
        fmt::format("{}; they are {}",
                    input.is_target ? "the last layer needs an output for each"
                                    : "the embedding needs a row for each",
                    listed_names(column.categories)));
  }
}

}  // namespace dagweft
