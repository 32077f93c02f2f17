#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The words in cells, as people and spreadsheets write them.

namespace dagweft {

using Words = std::initializer_list<std::string_view>;

constexpr bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

/// Each removes the first of the words that stands there, and says whether one did.
bool strip_prefix(std::string_view& text, Words prefixes);
bool strip_suffix(std::string_view& text, Words suffixes);

/// Whatever its case.
bool is_any_of(std::string_view text, Words lower_case_words);

/// Without the spaces around it, no-break ones included.
std::string_view trimmed(std::string_view text);

std::optional<double> boolean_value(std::string_view text);

/// Such as `NA`. Words such as `none` count only `among_numbers`, since they can be categories.
bool means_missing(std::string_view text, bool among_numbers);

/// All that `means_missing` takes, once trimmed.
struct MissingSpellings {
  std::vector<std::string_view> exact;
  std::vector<std::string_view> in_any_case;
};
MissingSpellings missing_spellings(bool among_numbers);

/// Such as `Total`, at the start of a spreadsheet's last row.
bool means_total(std::string_view text);

/// With each accent and its letter as one character.
std::string composed(std::string_view text);

/// Equal for texts that differ only in case, width or spacing.
std::string loose_key(std::string_view text);

/// For a message: in backticks, cut short, and with control characters escaped.
std::string shown_cell(std::string_view text);

}  // namespace dagweft
