#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Numbers, as people and spreadsheets write them.

namespace dagweft {

/// How a plain number was written. With its value, that is enough to restore its text.
struct Spelling {
  static constexpr int scientific = 31;

  bool has_point : 1 = false;
  bool has_comma : 1 = false;
  /// It is like `1.234`, whose mark could also stand between thousands.
  bool is_ambiguous : 1 = false;
  uint8_t decimals : 5 = 0;  ///< Or `scientific`.

  char mark() const { return has_comma ? ',' : (has_point ? '.' : 0); }
};

struct PlainNumber {
  double value;  ///< If its mark is the decimal one; NaN if the text is no plain number.
  Spelling spelling;

  /// Its value where `decimal` marks decimals, or NaN if it cannot be read so.
  double under(char decimal) const;
  std::string text() const;
};

/// Parses only the common forms, such as `-12.5`, `12,5` or `1e-3`, but quickly. It rejects text
/// that a double would not preserve: leading zeros, and whole numbers that are too long.
PlainNumber plain_number(std::string_view text);

/// Also takes marks between thousands, a currency sign, a percent sign and accountants' negatives.
std::optional<double> any_number(std::string_view text, char decimal);
/// With a decimal point if it can be read so, else with a comma.
std::optional<double> any_number(std::string_view text);

/// The percent or currency sign in a number's text; empty if it has none.
std::string_view sign_of_unit(std::string_view text);

constexpr char other_mark(char mark) { return mark == '.' ? ',' : '.'; }

/// A number with other text on one side, such as `90 kg` or `CHF 12.50`.
struct Quantity {
  std::string_view number;
  std::string_view unit;
  bool has_unit_first;
};

std::optional<Quantity> quantity_in(std::string_view text);

}  // namespace dagweft
