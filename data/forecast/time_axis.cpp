#include <dagweft/data/forecast/time_axis.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <map>

#include <fmt/format.h>

#include <dagweft/support/diagnostic.hpp>

namespace dagweft {
namespace {

constexpr double first_monday = 4;
/// A series' habits may change, and its future follows the latest.
constexpr size_t times_that_anchor = 31;

int64_t rounded_down(int64_t count, int64_t unit) { return count / unit - (count % unit < 0); }

/// A midnight that rounding has put just before its day still belongs to it.
double whole_day(double days) { return std::floor(days + 1e-9); }

bool is_whole_number(double value) { return std::abs(value - std::round(value)) < 1e-6; }

/// A time on the grid that most of those times lie on.
double usual_origin(std::span<const double> times, double step) {
  std::vector<double> offsets;
  for (const double time : times) offsets.push_back(std::remainder(time - times.back(), step));
  std::ranges::sort(offsets);
  return times.back() + offsets[offsets.size() / 2];
}

}  // namespace

int64_t month_of(double days) {
  const std::chrono::year_month_day date(
      std::chrono::sys_days(std::chrono::days(std::llround(whole_day(days)))));
  return int{date.year()} * int64_t{12} + unsigned{date.month()} - 1;
}

double first_day_of(int64_t month) {
  const auto date = std::chrono::year(0) / 1 / 1 + std::chrono::months(month);
  return static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count());
}

int64_t weekday_of(double days) {
  const int64_t day = std::llround(whole_day(days) - first_monday);
  return day - rounded_down(day, 7) * 7 + 1;
}

double hour_of(double days) {
  return std::round((days - whole_day(days)) * 86'400'000) / 3'600'000;
}

Frequency Frequency::from(const Json& every) {
  Frequency frequency{every["unit"].text(), every["step"].number()};
  if (every["weekdays"].is_list()) frequency.weekdays = every["weekdays"].integers();
  if (every["hours"].is_list()) frequency.hours = every["hours"].numbers();
  std::ranges::sort(frequency.weekdays);
  if (frequency.has_dates() && !is_whole_number(frequency.step))
    throw Error(Code::model, "a `step` between dates must be a whole number", every.span);
  if (frequency.weekdays.empty() && frequency.hours.empty()) return frequency;
  if (!frequency.has_dates() || frequency.length() > 1 || !is_whole_number(1 / frequency.length()))
    throw Error(Code::model, "`weekdays` and `hours` need steps that divide a day", every.span);
  if (std::ranges::adjacent_find(frequency.weekdays) != frequency.weekdays.end())
    throw Error(Code::model, "`weekdays` has a day twice", every["weekdays"].span);
  const std::vector<double>& hours = frequency.hours;
  if (!hours.empty() && (hours.size() != 2 || hours[0] > hours[1]))
    throw Error(Code::model, "`hours` must be a first and a last hour", every["hours"].span);
  return frequency;
}

Object Frequency::settings() const {
  Object every = {{"unit", unit}};
  if (step != 1) every.set("step", step == std::round(step) ? Json(std::llround(step)) : step);
  if (!weekdays.empty()) every.set("weekdays", weekdays);
  if (!hours.empty()) every.set("hours", hours);
  return every;
}

int64_t Frequency::months() const {
  if (unit == "year") return std::llround(12 * step);
  if (unit == "quarter") return std::llround(3 * step);
  return unit == "month" ? std::llround(step) : 0;
}

double Frequency::length() const {
  static const std::map<std::string, double> seconds = {
      {"second", 1}, {"minute", 60}, {"hour", 3600}, {"day", 86'400}, {"week", 604'800}};
  if (!has_dates()) return step;
  return months() > 0 ? static_cast<double>(months()) * 365.2425 / 12
                      : seconds.at(unit) * step / 86'400;
}

int64_t Frequency::steps_in_a_day() const {
  if (hours.empty()) return std::llround(1 / length());
  return std::llround((hours[1] - hours[0]) / 24 / length()) + 1;
}

std::string Frequency::name() const {
  if (!has_dates() && step < 1 && is_whole_number(1 / step))
    return fmt::format("1/{:.0f}", 1 / step);
  if (!has_dates()) return fmt::format("{:.4g}", step);
  if (unit == "day" && days_in_a_week() < 7) return "working day";
  return step == 1 ? unit : fmt::format("{} {}s", step, unit);
}

TimeAxis::TimeAxis(Frequency frequency, std::span<const double> times)
    : frequency_(std::move(frequency)) {
  times = times.last(std::min(times.size(), times_that_anchor));
  if (frequency_.months() > 0) {
    anchor_months(times);
    return;
  }
  const double step = frequency_.length();
  origin_ = usual_origin(times, step);
  if (!frequency_.hours.empty() && frequency_.weekdays.empty())
    frequency_.weekdays = {1, 2, 3, 4, 5, 6, 7};
  if (!frequency_.hours.empty()) {
    const double opening = first_monday + frequency_.hours[0] / 24;
    origin_ = opening + std::remainder(origin_ - opening, step);
  } else if (has_closed_times()) {
    origin_ = first_monday + std::fmod(hour_of(origin_) / 24 + 1e-10, step) - 1e-10;
  } else if (!frequency_.has_dates() && step < 1 &&
             std::abs(std::remainder(origin_, step)) < 0.07 * step) {
    // Months that are written as 2020.08 mean twelfths.
    origin_ = 0;
  }
}

void TimeAxis::anchor_months(std::span<const double> times) {
  origin_ = hour_of(times.back()) / 24;
  first_month_ = month_of(times.back());
  // The rule that gives most of the dates. A later rule must do better than those before it.
  std::pair<DayOfMonth, int64_t> best;
  int64_t most_matches = 0;
  const auto consider = [&](DayOfMonth rule, int64_t day) {
    rule_ = rule;
    day_ = day;
    const int64_t matches = std::ranges::count_if(
        times, [&](double time) { return day_in(month_of(time)) == whole_day(time); });
    if (matches <= most_matches) return;
    most_matches = matches;
    best = {rule, day};
  };
  consider(DayOfMonth::last, 0);
  for (const double time : times)
    consider(DayOfMonth::fixed, std::llround(whole_day(time) - first_day_of(month_of(time))) + 1);
  consider(DayOfMonth::first_working, 0);
  consider(DayOfMonth::last_working, 0);
  std::tie(rule_, day_) = best;
}

double TimeAxis::day_in(int64_t month) const {
  double first = first_day_of(month);
  double last = first_day_of(month + 1) - 1;
  if (rule_ == DayOfMonth::fixed) return std::min(first + static_cast<double>(day_ - 1), last);
  if (rule_ == DayOfMonth::last) return last;
  while (weekday_of(first) > 5) ++first;
  while (weekday_of(last) > 5) --last;
  return rule_ == DayOfMonth::first_working ? first : last;
}

std::optional<int64_t> TimeAxis::step_at(double time) const {
  if (const int64_t months = frequency_.months(); months > 0)
    return rounded_down(month_of(time) - first_month_ + months / 2, months);
  // The bound keeps the conversion defined; no series may be that long.
  const int64_t step =
      std::llround(std::clamp((time - origin_) / frequency_.length(), -1e18, 1e18));
  if (!has_closed_times()) return step;

  const int64_t all_day = std::llround(1 / frequency_.length());
  const int64_t day = rounded_down(step, all_day);
  const int64_t week = rounded_down(day, 7);
  const auto weekday = std::ranges::find(frequency_.weekdays, day - week * 7 + 1);
  const int64_t of_day = step - day * all_day;
  if (weekday == frequency_.weekdays.end() || of_day >= frequency_.steps_in_a_day())
    return std::nullopt;
  const int64_t open_days =
      week * frequency_.days_in_a_week() + (weekday - frequency_.weekdays.begin());
  return open_days * frequency_.steps_in_a_day() + of_day;
}

double TimeAxis::time_of(int64_t step) const {
  if (const int64_t months = frequency_.months(); months > 0)
    return day_in(first_month_ + step * months) + origin_;
  const double length = frequency_.length();
  if (!has_closed_times()) {
    // A division gives the nearest double to 2020 + 1/12, which a product may miss.
    const bool divides_one = length < 1 && is_whole_number(1 / length);
    return origin_ + (divides_one ? static_cast<double>(step) / std::round(1 / length)
                                  : static_cast<double>(step) * length);
  }
  const int64_t open_days = rounded_down(step, frequency_.steps_in_a_day());
  const int64_t week = rounded_down(open_days, frequency_.days_in_a_week());
  const int64_t day =
      week * 7 + frequency_.weekdays[open_days - week * frequency_.days_in_a_week()] - 1;
  const int64_t of_day = step - open_days * frequency_.steps_in_a_day();
  return origin_ + static_cast<double>(day) + static_cast<double>(of_day) * length;
}

}  // namespace dagweft
