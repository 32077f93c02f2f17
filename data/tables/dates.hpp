#pragma once

#include <array>
#include <optional>
#include <string_view>

#include <dagweft/data/fitted.hpp>

// Dates and times, as people and spreadsheets write them.

namespace dagweft {

inline constexpr double days_in_a_year = 365.2425;

constexpr double years_since_2000(double days) { return days / days_in_a_year - 30; }
constexpr double days_since_1970(double years_since_2000) {
  return (years_since_2000 + 30) * days_in_a_year;
}

/// One of a date's year, month and day.
struct DateField {
  int value = 0;
  int digits = 0;  ///< 0 for a month's name.
};

/// A date whose order and century may still be open.
struct WrittenDate {
  std::array<DateField, 3> fields;
  char mark = 0;       ///< What stands between the fields.
  double seconds = 0;  ///< Since midnight, in UTC if the text has an offset.

  bool has_short_year() const { return fields[0].digits < 4 && fields[2].digits < 4; }
  bool names_month() const { return fields[0].digits == 0 || fields[1].digits == 0; }
  /// The days since 1970, if it is a valid date in that order. An unambiguous date such as
  /// `2024-01-31` ignores the order. `century` is added to a two-digit year.
  std::optional<double> days(DateOrder order, int century = 2000) const;
};

inline constexpr std::array date_orders = {DateOrder::day_first, DateOrder::month_first,
                                           DateOrder::year_first};

/// Empty unless it is a date in some order. A month or a quarter stands for its first day.
std::optional<WrittenDate> written_date(std::string_view text);

/// A time of day or a duration, in units of its first part: 1.5 for `1:30` and for `1:30:00`.
std::optional<double> clock_value(std::string_view text);

}  // namespace dagweft
