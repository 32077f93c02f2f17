#pragma once

#include <optional>
#include <span>
#include <string>

namespace dagweft {

/// A cell of a column of times, and what it was read as.
struct WrittenTime {
  std::string text;
  double time = 0;
};

/// Writes times as a column has them, so that a forecast can be joined with its table.
class TimeFormat {
 public:
  TimeFormat() = default;
  /// Dates in a form that it does not know are written as in ISO 8601.
  TimeFormat(std::span<const WrittenTime> examples, bool are_dates);

  std::string operator()(double time) const;

 private:
  void choose_pattern(std::span<const WrittenTime> examples);

  std::string pattern_;  ///< For strftime, with `%q` for the quarter; empty for numbers.
  std::string zone_;     ///< Such as `Z` or `+01:00`.
  double zone_days_ = 0;
  size_t decimals_ = 0;
};

/// The first day of a week such as `2024-W05`, or of a month such as `2024 Jan`.
std::optional<double> start_of_period(std::string_view label);

}  // namespace dagweft
