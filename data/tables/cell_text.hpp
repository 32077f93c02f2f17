#pragma once

#include <optional>
#include <string>
#include <string_view>

// What the text of a cell means, as people and spreadsheets write it.

namespace dagweft {

/// Without the spaces around it, no-break ones included.
std::string_view trimmed(std::string_view text);

/// Only the common form, such as `-12.5` or `1e3`, but fast. NaN for any other, and for what a
/// number would not keep: leading zeros, and more digits than a double holds exactly.
double plain_number(std::string_view text, char decimal);

/// Also takes marks between thousands, a currency sign, a percent sign and accountants' negatives.
std::optional<double> any_number(std::string_view text, char decimal);

/// A number with other text on one side, such as `90 kg` or `CHF 12.50`.
struct Quantity {
  std::string_view number;
  std::string_view unit;
  bool has_unit_first;
};

std::optional<Quantity> quantity_in(std::string_view text);

std::optional<double> boolean_value(std::string_view text);

/// Such as `NA`. Words such as `none` count only `among_numbers`, since they can be categories.
bool means_missing(std::string_view text, bool among_numbers);

/// Such as `Total`, at the start of a spreadsheet's last row.
bool means_total(std::string_view text);

/// The days since 1970, in UTC if the text has an offset. `day_first` is the order of `01/02/2024`.
std::optional<double> date_value(std::string_view text, bool day_first);

/// A time of day or a duration, in units of its first part: 1.5 for `1:30` and for `1:30:00`.
std::optional<double> clock_value(std::string_view text);

/// The one spelling of a category: trimmed, with accents composed, and `3` for `3.0`.
std::string category_name(std::string_view text);

/// Equal for texts that differ only in case, width, spacing, or how they write a number.
std::string loose_key(std::string_view text);

/// Whether a category sorts before another: numbers first and by value, then by code point.
bool category_precedes(const std::string& a, const std::string& b);

/// For a message: in backticks, cut short, and with control characters escaped.
std::string shown_cell(std::string_view text);

}  // namespace dagweft
