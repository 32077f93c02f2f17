#include <dagweft/data/series.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include <fmt/format.h>

namespace dagweft {
namespace {

/// Markets and shops close on some days of each week, and then on holidays too.
bool has_closed_weekday(const std::vector<double>& days) {
  std::set<int64_t> weekdays;
  for (const double day : days) weekdays.insert((std::llround(std::floor(day)) % 7 + 7) % 7);
  return days.size() >= 20 && weekdays.size() < 7;
}

/// Half as much again as the usual step, if most steps are that one. Else nothing is a gap.
double longest_regular_step(std::vector<double> steps, const SeriesKeys& keys) {
  constexpr double days_over_easter = 5;
  if (steps.empty()) return INFINITY;
  const auto middle = steps.begin() + (std::ssize(steps) - 1) / 2;
  std::ranges::nth_element(steps, middle);
  const double usual = *middle;
  // Months differ by a tenth.
  const auto is_usual = [&](double step) { return std::abs(step - usual) <= 0.15 * usual; };
  if (std::ranges::count_if(steps, is_usual) * 5 < std::ssize(steps) * 3) return INFINITY;
  const bool has_working_days = keys.are_days && is_usual(1) && has_closed_weekday(keys.times);
  return has_working_days ? days_over_easter + 0.5 : 1.5 * usual;
}

/// Calls `visit(place, step)` for each row that has one before it in its series.
void for_each_step(const SeriesOrder& order, const std::vector<double>& times, const auto& visit) {
  int64_t begin = 0;
  for (const int64_t end : order.ends) {
    for (int64_t place = begin + 1; place < end; ++place) {
      visit(place, times[order.rows[place]] - times[order.rows[place - 1]]);
    }
    begin = end;
  }
}

void find_gaps(const ReadJob& job, const Object& window, const SourceReader& reader,
               const SeriesKeys& keys, bool is_first_data, SeriesOrder& order) {
  FittedSeries& fitted = order.fitted;
  std::vector<double> steps;
  for_each_step(order, keys.times, [&](int64_t /*place*/, double step) { steps.push_back(step); });
  // A run of version 1 must still resume and be scored on the rows that it was trained on.
  const auto twins = find_twin_rows(keys, order);
  if (twins && !(fitted.is_unchecked && job.request->targets))
    throw twin_rows(window, reader, twins->first, twins->second);
  if (is_first_data) fitted.max_step = longest_regular_step(std::move(steps), keys);
  if (!window["max_step"].is_null()) fitted.max_step = window["max_step"].number();

  std::vector<int64_t> gaps;
  for_each_step(order, keys.times, [&](int64_t place, double step) {
    if (step > fitted.max_step * (1 + 1e-9)) gaps.push_back(place);
  });
  if (gaps.empty()) return;
  job.note(fmt::format("`{}` has {} gap{}, which no window spans; the first is before {}",
                       window["sort_by"].text(), gaps.size(), gaps.size() == 1 ? "" : "s",
                       reader.place_of(order.rows[gaps[0]])));
  order.breaks.insert(order.breaks.end(), gaps.begin(), gaps.end());
  std::ranges::sort(order.breaks);
}

}  // namespace

std::vector<int64_t> SeriesOrder::previous_rows() const {
  std::vector<int64_t> previous(ends.back());
  int64_t place = 0;
  for (const int64_t end : ends) {
    for (int64_t before = -1; place < end; before = row_at(place++))
      previous[row_at(place)] = before;
  }
  return previous;
}

SeriesOrder sorted_rows(const SeriesKeys& keys, int64_t count) {
  SeriesOrder order{.names = keys.names, .fitted = {keys.format}};
  for (const std::vector<double>* key : {&keys.times, &keys.series}) {
    if (key->empty()) continue;
    if (order.rows.empty()) {
      order.rows.resize(count);
      std::iota(order.rows.begin(), order.rows.end(), 0);
    }
    std::ranges::stable_sort(order.rows, {}, [&](int64_t row) { return (*key)[row]; });
  }
  for (int64_t place = 1; place < std::ssize(keys.series); ++place) {
    if (keys.series[order.rows[place]] != keys.series[order.rows[place - 1]]) {
      order.ends.push_back(place);
    }
  }
  order.ends.push_back(count);
  order.breaks = order.ends;
  return order;
}

std::optional<std::pair<int64_t, int64_t>> find_twin_rows(const SeriesKeys& keys,
                                                          const SeriesOrder& order) {
  std::optional<std::pair<int64_t, int64_t>> twins;
  for_each_step(order, keys.times, [&](int64_t place, double step) {
    if (step == 0 && !twins) twins = {order.rows[place - 1], order.rows[place]};
  });
  return twins;
}

Error twin_rows(const Object& window, const SourceReader& reader, int64_t first, int64_t second) {
  return Error(fmt::format("{} has the same `{}` as {}", reader.place_of(second),
                           window["sort_by"].text(), reader.place_of(first)),
               window["sort_by"].span,
               window["by"].is_null()
                   ? "if the table holds several series, name the column that tells them apart in "
                     "`data.window.by`; else keep one row for each time"
                   : "keep one row for each time in a series");
}

SeriesOrder order_series(const ReadJob& job, const Object& window, SourceReader& reader) {
  SeriesKeys keys;
  if (!window["by"].is_null() || !window["sort_by"].is_null()) keys = reader.series_keys();
  SeriesOrder order = sorted_rows(keys, reader.rows());
  const bool has_stored = job.fitted && job.fitted->series;
  // Training on from a run of version 1 is a new run, which gets today's checks.
  const bool is_first_data =
      !has_stored || (job.request->inherits() && job.fitted->series->is_unchecked);
  if (!is_first_data) order.fitted = *job.fitted->series;
  if (!keys.times.empty()) find_gaps(job, window, reader, keys, is_first_data, order);
  return order;
}

}  // namespace dagweft
