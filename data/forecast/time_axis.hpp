#pragma once

#include <optional>
#include <span>

#include <dagweft/support/json.hpp>

namespace dagweft {

/// How far apart the rows of a series are, as `data.window.every` says.
struct Frequency {
  std::string unit = "number";
  double step = 1;
  std::vector<int64_t> weekdays;  ///< That have rows, from 1 for Monday; empty for all.
  std::vector<double> hours;      ///< Of a day's first and last row; empty for all.

  /// Throws an Error if the settings do not go together.
  static Frequency from(const Json& every);
  Object settings() const;

  bool has_dates() const { return unit != "number"; }
  /// The months in a step; 0 unless it follows the months of the calendar.
  int64_t months() const;
  /// Of a step: in days for dates, with months at their mean length.
  double length() const;
  int64_t steps_in_a_day() const;
  int64_t days_in_a_week() const { return weekdays.empty() ? 7 : std::ssize(weekdays); }
  /// Such as `month` or `15 minutes`.
  std::string name() const;
};

/// The times at which one series can have rows, numbered so that neighbours differ by 1. Times are
/// days since 1970, or plain numbers.
class TimeAxis {
 public:
  /// The series' own times, oldest first, settle its day of the month or its time of day.
  TimeAxis(Frequency frequency, std::span<const double> times);

  /// The nearest step; empty if that is outside the frequency's weekdays and hours.
  std::optional<int64_t> step_at(double time) const;
  double time_of(int64_t step) const;

 private:
  enum class DayOfMonth { fixed, last, first_working, last_working };

  void anchor_months(std::span<const double> times);
  double day_in(int64_t month) const;
  bool has_closed_times() const { return !frequency_.weekdays.empty(); }

  Frequency frequency_;
  double origin_ = 0;  ///< The time of step 0; for months, the time of day.
  int64_t first_month_ = 0;
  DayOfMonth rule_ = DayOfMonth::fixed;
  int64_t day_ = 1;
};

/// Since January of the year 0.
int64_t month_of(double days);
double first_day_of(int64_t month);
/// From 1 for Monday to 7 for Sunday.
int64_t weekday_of(double days);
/// Rounded to the millisecond.
double hour_of(double days);

}  // namespace dagweft
