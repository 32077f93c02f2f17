#include <dagweft/data/forecast/series_grid.hpp>

#include <algorithm>
#include <cmath>
#include <ranges>

#include <fmt/format.h>

namespace dagweft {
namespace {

/// More absent steps than this come of a mistyped date, and might fill the memory.
constexpr int64_t absent_steps_per_row = 30;
constexpr int64_t absent_steps_anyway = 100'000;
/// The latest rows, whose way of writing times the forecasts take.
constexpr size_t example_rows = 64;

bool is_value(double value) { return !std::isnan(value); }

TimeFormat format_of(const SeriesKeys& keys, Rows rows) {
  std::vector<WrittenTime> examples;
  for (const int64_t row : rows.last(std::min(rows.size(), example_rows)))
    examples.push_back({keys.time_text(row), keys.times[row]});
  return {examples, keys.are_days};
}

}  // namespace

double RegularSeries::seasonal_naive(int64_t origin, int64_t place, int64_t season) const {
  for (place -= ((place - origin) / season + 1) * season; place >= 0; place -= season) {
    if (is_value(at(place))) return at(place);
  }
  for (place = origin - 1; place > 0 && !is_value(at(place));) --place;
  return at(place);
}

SeriesGrid::SeriesGrid(const Object& window, const SeriesKeys& keys, const SeriesOrder& order,
                       const Amounts& amounts, const PlaceOf& place_of)
    : group_columns(setting_texts(window["by"])),
      time_column(window["sort_by"].text()),
      value_column(amounts.column),
      frequency(Frequency::from(window["every"])),
      horizon(window["horizon"].integer()),
      season(window["season"].is_null() ? 1 : window["season"].integer()),
      room_(absent_steps_anyway + absent_steps_per_row * std::ssize(amounts.values)) {
  if (frequency.has_dates() != keys.are_days) {
    throw Error(Code::data_mismatch,
                fmt::format("{}: `{}` is {}, but the model's steps are of {}", place_of(0),
                            time_column, keys.are_days ? "a date" : "a number",
                            keys.are_days ? "plain numbers" : "dates"),
                window["every"].span);
  }
  time_text = format_of(keys, order.rows);
  int64_t begin = 0;
  for (const int64_t end : order.ends) {
    add_series(keys, amounts.values, Rows(order.rows).subspan(begin, end - begin), place_of);
    begin = end;
  }
  if (neighbours_ == 0 && amounts.values.size() > series.size() + 2) {
    throw Error(Code::data_mismatch,
                fmt::format("{}: `{}` should have a row every {}, but all rows are further apart",
                            place_of(0), time_column, frequency.name()),
                window["every"].span, "a forecaster needs a row at most steps of a series");
  }
  drop_empty_future();
  first_places_ = {0};
  for (const RegularSeries& one : series) {
    first_places_.push_back(first_places_.back() + one.size() + 1);
    empty_cells += one.size() - std::ranges::count_if(one.values, is_value);
    has_negatives |= std::ranges::any_of(one.values, [](double value) { return value < 0; });
  }
  empty_cells = std::max<int64_t>(empty_cells - absent_steps, 0);
}

void SeriesGrid::add_series(const SeriesKeys& keys, const std::vector<double>& values, Rows rows,
                            const PlaceOf& place_of) {
  std::vector<double> times;
  for (const int64_t row : rows) times.push_back(keys.times[row]);
  RegularSeries one{.axis = {frequency, times}};
  if (!keys.series.empty()) one.name = keys.name_cells[std::llround(keys.series[rows[0]])];
  for (size_t index = 0; index < rows.size(); ++index) {
    const auto refusal = [&](const std::string& predicate, std::string help) {
      return Error(Code::data,
                   fmt::format("{}: `{}` is {}, which {}", place_of(rows[index]), time_column,
                               keys.time_text(rows[index]), predicate),
                   {}, std::move(help));
    };
    const std::optional<int64_t> step = one.axis.step_at(times[index]);
    if (!step) {
      throw refusal("is outside the model's weekdays and hours",
                    "remove such rows, or train on data that has them");
    }
    if (index == 0) one.first_step = *step;
    const int64_t absent = *step - one.first_step - one.size();
    if (absent < 0) {
      throw refusal(
          fmt::format("is the same step as {}, with a row every {}", place_of(rows[index - 1]),
                      frequency.name()),
          "keep one row for each step of a series, such as the sum or the mean of those within it");
    }
    room_ -= absent;
    if (room_ < 0) {
      throw refusal(fmt::format("is {} steps after the row before it, {}", absent + 1,
                                place_of(rows[index - 1])),
                    "too many steps have no row; correct a wrong date, or sum the rows by a "
                    "longer step");
    }
    absent_steps += absent;
    neighbours_ += index > 0 && absent == 0;
    one.values.resize(one.size() + absent, NAN);
    one.values.push_back(values[rows[index]]);
  }
  series.push_back(std::move(one));
}

/// People add empty rows for the dates that they want. Fewer than the horizon are missing values.
void SeriesGrid::drop_empty_future() {
  double last_value = -INFINITY;
  for (const RegularSeries& one : series) {
    const auto last = std::ranges::find_if(one.values | std::views::reverse, is_value);
    if (last != one.values.rend())
      last_value = std::max(last_value, one.time_at(one.values.rend() - last - 1));
  }
  for (RegularSeries& one : series) {
    int64_t size = one.size();
    while (size > 1 && one.time_at(size - 1) > last_value + frequency.length() / 2) --size;
    if (one.size() - size >= horizon) one.values.resize(size);
  }
}

std::string SeriesGrid::gaps() const {
  std::string text;
  if (empty_cells > 0)
    text = fmt::format("{} empty cell{}", empty_cells, empty_cells > 1 ? "s" : "");
  if (absent_steps == 0) return text;
  return fmt::format("{}{}{} step{} without a row", text, text.empty() ? "" : " and ", absent_steps,
                     absent_steps > 1 ? "s" : "");
}

ForecastWindow SeriesGrid::window(int64_t sample) const {
  const int64_t place = sample / (horizon + 1);
  const auto first = std::prev(std::ranges::upper_bound(first_places_, place));
  return {series[first - first_places_.begin()], place - *first, sample % (horizon + 1)};
}

}  // namespace dagweft
