#include <dagweft/data/starter/time_features.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include <dagweft/data/shuffle.hpp>
#include <dagweft/data/tables/dates.hpp>
#include <dagweft/data/tables/encoding.hpp>

namespace dagweft {
namespace {

using Kind = FittedColumn::Kind;

/// Within a shorter span the season hardly moves, and in a longer one it comes round again.
constexpr double shortest_confounded_years = 0.25;
constexpr double longest_confounded_years = 1.5;

double years_spanned(std::vector<double> days) {
  std::erase_if(days, [](double day) { return std::isnan(day); });
  const auto [first, last] = std::ranges::minmax(days);
  return (last - first) / days_in_a_year;
}

/// Whether, of two rows that differ in it, the later nearly always has the greater value.
bool rises_with(const std::vector<double>& values, const std::vector<double>& days) {
  const std::vector<int64_t> rows = shuffled(std::ssize(days), 0);
  int64_t rises = 0;
  int64_t falls = 0;
  for (size_t at = 1; at < rows.size(); ++at) {
    const double slope =
        (values[rows[at]] - values[rows[at - 1]]) * (days[rows[at]] - days[rows[at - 1]]);
    rises += slope > 0;
    falls += slope < 0;
  }
  return rises > 20 && falls * 50 < rises;
}

}  // namespace

void drop_confounded_time(DataTable& table, const Json& format, TablePlan& plan) {
  const auto is_date = [](const TableColumn& column) {
    return survey_column(column).kind() == Kind::date;
  };
  const Json& name = plan.held_out.split["time"];
  if (!name.is_text()) return;
  const auto time = std::ranges::find(table.columns, name.text(), &TableColumn::name);
  const std::vector<double> days =
      is_date(*time) ? amounts_in(table, format, *time) : std::vector<double>();
  if (days.empty()) return;
  const double years = years_spanned(days);
  if (years < shortest_confounded_years || years > longest_confounded_years) return;

  std::vector<size_t> clocks;
  for (size_t index = 0; index < table.columns.size(); ++index) {
    if (std::ranges::count(plan.numbers.names, table.columns[index].name) == 0) continue;
    const std::vector<double> values = amounts_in(table, format, table.columns[index]);
    if (!values.empty() && rises_with(values, days)) clocks.push_back(index);
  }
  // With nothing else to learn from, the last weeks are still the best guess.
  if (std::ssize(clocks) == std::ranges::count(plan.verdicts, "feature", &ColumnVerdict::role))
    return;
  for (const size_t index : clocks) {
    const TableColumn& column = table.columns[index];
    std::erase(plan.numbers.names, column.name);
    plan.numbers.width -= is_date(column) ? date_width : 1;
    if (is_date(column)) {
      plan.weekly.add(column.name, date_width);
      plan.verdicts[index].reason =
          "a date: its place in the week and day; too short a span to tell trend from season";
    } else {
      plan.gaps.width -= static_cast<int64_t>(std::erase(plan.gaps.names, column.name));
      plan.verdicts[index] = {
          column.name, "left out",
          fmt::format("it rises with `{}`, so later rows lie beyond it", time->name)};
    }
  }
}

}  // namespace dagweft
