#include <dagweft/data/tables/series_keys.hpp>

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/ranges.h>

#include <dagweft/data/forecast/time_text.hpp>
#include <dagweft/data/tables/categories.hpp>
#include <dagweft/data/tables/cell_text.hpp>
#include <dagweft/data/tables/dates.hpp>

namespace dagweft {
namespace {

using Kind = FittedColumn::Kind;

/// Leaves room to add up a window of them.
constexpr double largest_amount = 1e30;

std::vector<double> complete_keys(const DataTable& table, const ColumnValues& values) {
  std::vector<double> keys = values.all();
  const auto gap = std::ranges::find_if(keys, [](double key) { return std::isnan(key); });
  if (gap == keys.end()) return keys;
  throw table.cell_error(*values.column, gap - keys.begin(), "does not say where its row belongs");
}

/// Turns numbers such as 20240131 or 202401 into days, if all of them are such.
bool read_as_days(std::vector<double>& keys) {
  std::vector<double> days;
  for (const double key : keys) {
    const double digits = key < 1e6 ? key * 100 + 1 : key;
    if (digits < 1800'00'00 || digits >= 2200'00'00 || key != std::trunc(key)) return false;
    const auto number = static_cast<int>(digits);
    const WrittenDate date{
        {DateField{number / 10000, 4}, {number / 100 % 100, 2}, {number % 100, 2}}};
    const std::optional<double> day = date.days(DateOrder::year_first);
    if (!day) return false;
    days.push_back(*day);
  }
  keys = std::move(days);
  return true;
}

/// Labels such as `week 07` or `2020-W05` sort by time if they differ only in their digits, and
/// have one number or start with the year.
bool sort_by_time(const std::vector<std::string>& labels) {
  const auto pattern_of = [](std::string label) {
    std::ranges::replace_if(label, is_digit, '0');
    return label;
  };
  const std::string pattern = labels.empty() ? "" : pattern_of(labels[0]);
  const size_t first = pattern.find('0');
  if (first == std::string::npos) return false;
  const size_t end = std::min(pattern.find_first_not_of('0', first), pattern.size());
  const bool has_one_number = pattern.find('0', end) == std::string::npos;
  return (has_one_number || end - first == 4) &&
         std::ranges::all_of(
             labels, [&](const std::string& label) { return pattern_of(label) == pattern; });
}

Kind kind_of_times(const TableColumn& column) {
  const ColumnSurvey survey = survey_column(column);
  // Months such as `10.2020` look like numbers, but would sort by the month first.
  const auto is_date = [&](int64_t row) { return written_date(column.text_at(row)).has_value(); };
  if (survey.dates > 0 || column.has_typed_numbers() || column.cells.empty()) {
    return survey.dates > 0 && survey.words == 0 ? Kind::date : survey.kind();
  }
  for (size_t row = 0; row < column.cells.size(); ++row) {
    if (!is_date(row) && !means_missing(column.text_at(row), true)) return survey.kind();
  }
  return Kind::date;
}

/// `other_way` ends the advice for a column that holds no times.
ColumnValues sortable_values(const OpenTable& open, TableColumn& column, FittedColumn fitted,
                             std::string_view other_way) {
  if (fitted.kind != Kind::number && fitted.kind != Kind::date && fitted.kind != Kind::time) {
    fitted = {.kind = Kind::category, .categories = categories_in(column).names};
    if (!sort_by_time(fitted.categories)) {
      throw open.table.cell_error(column, 0,
                                  "is no date or number, so the rows cannot be sorted by it",
                                  "write dates such as 2024-01-31" + std::string(other_way));
    }
  }
  return open.reader.values_of(column, fitted);
}

/// Labels such as `2024-W05`, as days. Only a forecaster needs more than their order.
std::vector<double> starts_of_periods(const OpenTable& open, const TableColumn& column) {
  std::vector<double> days;
  for (int64_t row = 0; row < open.table.rows(); ++row) {
    const std::optional<double> day = start_of_period(trimmed(column.text_at(row)));
    if (!day) {
      throw open.table.cell_error(column, row,
                                  "is no date or number, so no later one follows from it",
                                  "write dates such as 2024-01-31 or 2024-01-31 14:00");
    }
    days.push_back(*day);
  }
  return days;
}

void read_times(const OpenTable& open, TableColumn column, SeriesKeys& keys) {
  FittedColumn fitted{.kind = kind_of_times(column)};
  if (open.job.settings["window"]["every"].is_object()) {
    keys.time_text = [cells = std::make_shared<TableColumn>(column)](int64_t row) {
      return std::string(trimmed(cells->text_at(row)));
    };
    if (fitted.kind != Kind::number && fitted.kind != Kind::date) {
      keys.times = starts_of_periods(open, column);
      keys.are_days = true;
      return;
    }
  }
  if (open.job.fitted && open.job.fitted->series) fitted.format = open.job.fitted->series->format;
  const ColumnValues values =
      sortable_values(open, column, fitted, ", or put the rows oldest first and remove `sort_by`");
  keys.times = complete_keys(open.table, values);
  keys.format = values.format;
  keys.are_days =
      fitted.kind == Kind::date || (fitted.kind == Kind::number && read_as_days(keys.times));
}

/// A series for each combination of the columns' cells, in their sorted order.
void read_names(const OpenTable& open, const Json::List& names, SeriesKeys& keys) {
  keys.series.resize(open.table.rows());
  keys.name_cells = {{}};
  for (const Json& name : names) {
    TableColumn column = open.choice.named(name.text(), name.span);
    // Any text names a series, even `NA`.
    if (column.type == CellType::unstated) column.type = CellType::text;
    const std::vector<std::string> texts = categories_in(column).names;
    const std::vector<double> cells = complete_keys(open.table, category_values(column, texts));
    std::map<std::pair<size_t, size_t>, double> pairs;
    const auto pair_at = [&](size_t row) -> double& {
      return pairs[{static_cast<size_t>(keys.series[row]), static_cast<size_t>(cells[row])}];
    };
    for (size_t row = 0; row < cells.size(); ++row) pair_at(row) = 0;
    std::vector<std::vector<std::string>> longer;
    for (auto& [pair, index] : pairs) {
      index = static_cast<double>(longer.size());
      longer.emplace_back(keys.name_cells[pair.first]).push_back(texts[pair.second]);
    }
    for (size_t row = 0; row < cells.size(); ++row) keys.series[row] = pair_at(row);
    keys.name_cells = std::move(longer);
  }
  for (const auto& cells : keys.name_cells)
    keys.names.push_back(fmt::to_string(fmt::join(cells, ", ")));
}

}  // namespace

SeriesKeys read_series_keys(const OpenTable& open) {
  SeriesKeys keys;
  const Json& window = open.job.settings["window"];
  if (const Json& name = window["sort_by"]; name.is_text()) {
    read_times(open, open.choice.named(name.text(), name.span), keys);
  }
  if (window["by"].is_list()) read_names(open, window["by"].list(), keys);
  return keys;
}

Amounts read_amounts(const OpenTable& open, const InputSpec& input) {
  TableColumn& cells = open.choice.named(input["column"].text(), input["column"].span);
  FittedColumn column{cells.name, Kind::number};
  const std::vector<FittedColumn>& known = open.choice.fitted_columns(input);
  if (!known.empty()) column.format = known[0].format;
  const ColumnValues values = open.reader.values_of(cells, column);
  column.format = values.format;
  for (int64_t row = 0; row < open.table.rows(); ++row) {
    if (std::abs(values[row]) > largest_amount)
      throw open.table.cell_error(cells, row, "is too large to forecast in float32");
  }
  return {std::move(column), values.all()};
}

std::vector<double> read_groups(const OpenTable& open, const Json& name) {
  TableColumn column = open.choice.named(name.text(), name.span);
  return category_values(column, categories_in(column).names).all();
}

std::vector<double> read_times(const OpenTable& open, const Json& name) {
  TableColumn column = open.choice.named(name.text(), name.span);
  FittedColumn fitted{.kind = kind_of_times(column)};
  // If it is a feature too, training has settled how its dates are written.
  for (const InputSpec& input : open.job.inputs) {
    for (const FittedColumn& known : open.job.inherited(input).columns) {
      if (known.name == column.name && known.kind == fitted.kind) fitted.format = known.format;
    }
  }
  return sortable_values(open, column, fitted, "").all();
}

}  // namespace dagweft
