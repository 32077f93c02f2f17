#include <dagweft/data/tables/numbers.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include <fmt/format.h>

#include <dagweft/data/tables/cell_text.hpp>

namespace dagweft {
namespace {

const Words currencies = {"$", "€", "£", "¥", "₹", "₩", "₽", "₺", "₪", "₫", "฿", "₴", "₦", "₱"};

/// Whole numbers of this many digits are exact in a double, and so are these powers of ten.
constexpr int exact_digits = 15;
constexpr std::array<double, exact_digits + 1> powers_of_ten = {
    1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};

bool strip_brackets(std::string_view& text) {
  const bool has_them = text.size() > 2 && text.front() == '(' && text.back() == ')';
  if (has_them) text = text.substr(1, text.size() - 2);
  return has_them;
}

/// NaN if the text is not a number. Returning that is much faster than an optional, and this runs
/// for every cell.
double whole_text_as_number(std::string_view text) {
  double value = 0;
  const auto [stop, fault] = std::from_chars(text.data(), text.data() + text.size(), value);
  return fault == std::errc() && stop == text.data() + text.size() ? value : NAN;
}

std::optional<double> unsigned_number(std::string_view text, char decimal) {
  if (is_any_of(text, {"inf", "infinity"})) return INFINITY;
  if (text.empty() || (!is_digit(text[0]) && text[0] != decimal)) return std::nullopt;
  std::string digits;
  for (bool first = true;; first = false) {
    const size_t run = std::ranges::find_if_not(text, is_digit) - text.begin();
    digits += text.substr(0, run);
    text.remove_prefix(run);
    const bool has_mark =
        strip_prefix(text, {decimal == '.' ? "," : ".", " ", "'", "’", "\u00a0", "\u202f"});
    if (first ? has_mark && (run > 3 || digits[0] == '0') : run != 3) return std::nullopt;
    if (!has_mark) break;
  }
  if (text.starts_with(decimal)) {
    digits += '.';
    text.remove_prefix(1);
  }
  const double value = whole_text_as_number(digits.append(text));
  return std::isnan(value) ? std::nullopt : std::optional(value);
}

/// A plain number that has an exponent or many digits.
double long_number(std::string_view text) {
  std::array<char, 40> copy;
  if (text.size() > copy.size()) return NAN;
  std::ranges::replace_copy(text, copy.begin(), ',', '.');
  const double value = whole_text_as_number({copy.data(), text.size()});
  return std::abs(value) < 0x1p53 ? value : NAN;
}

}  // namespace

double PlainNumber::under(char decimal) const {
  if (spelling.mark() != other_mark(decimal)) return value;
  return spelling.is_ambiguous ? std::round(value * 1000) : NAN;
}

std::string PlainNumber::text() const {
  const bool is_fixed = spelling.mark() && spelling.decimals != Spelling::scientific;
  std::string text =
      is_fixed ? fmt::format("{:.{}f}", value, int{spelling.decimals}) : fmt::to_string(value);
  if (spelling.has_comma) std::ranges::replace(text, '.', ',');
  return text;
}

PlainNumber plain_number(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  if (text.empty()) return {NAN};
  const bool is_negative = text[0] == '-';
  const char* at = text.data() + is_negative;
  const char* const end = text.data() + text.size();
  uint64_t digits = 0;
  const auto take_digits = [&] {
    const char* const start = at;
    for (; at < end && is_digit(*at); ++at) digits = digits * 10 + (*at - '0');
    return at - start;
  };
  const int64_t before = take_digits();
  if (before == 0) return {NAN};
  // The sign and the first digit are unpredictable, so avoid branching on either alone.
  const bool starts_with_zero = text[is_negative] == '0';
  if (int{before > 1} & int{starts_with_zero}) return {NAN};
  const char mark = at < end && (*at == '.' || *at == ',') ? *at++ : 0;
  const int64_t after = mark ? take_digits() : 0;
  if ((mark && after == 0) || after >= Spelling::scientific) return {NAN};

  Spelling spelling{.has_point = mark == '.', .has_comma = mark == ','};
  if (at < end) {
    // Without a mark or a sign, it may be a code such as `12E3`.
    if (!mark && text.find_first_of("+-", 1) == std::string_view::npos) return {NAN};
    spelling.decimals = Spelling::scientific;
    return {long_number(text), spelling};
  }
  spelling.decimals = after;
  spelling.is_ambiguous = int{after == 3} & int{before <= 3} & int{!starts_with_zero};
  if (before + after > exact_digits) return {long_number(text), spelling};
  const double size = static_cast<double>(static_cast<int64_t>(digits)) / powers_of_ten[after];
  return {size * (1 - 2 * int{is_negative}), spelling};
}

std::optional<double> any_number(std::string_view text, char decimal) {
  const Words minus_signs = {"-", "−"};
  text = trimmed(text);
  if (std::string_view rest = text; strip_suffix(rest, currencies) && trimmed(rest) == "-")
    return 0;
  int negations = strip_brackets(text);
  if (!strip_prefix(text, {"+"})) negations += strip_prefix(text, minus_signs);
  if (strip_prefix(text, currencies)) {
    // A spreadsheet's accounting format writes `$ -` for 0, and `$ (5)` for -5.
    text = trimmed(text);
    if (text == "-") return 0;
    negations += strip_brackets(text) || strip_prefix(text, minus_signs);
  }
  negations += strip_suffix(text, minus_signs);
  const bool is_percent = strip_suffix(text, {"%"});
  strip_suffix(text, currencies);
  const std::optional<double> value = unsigned_number(trimmed(text), decimal);
  if (!value || negations > 1) return std::nullopt;
  return (negations == 1 ? -*value : *value) / (is_percent ? 100 : 1);
}

std::optional<double> any_number(std::string_view text) {
  const std::optional<double> with_point = any_number(text, '.');
  return with_point ? with_point : any_number(text, ',');
}

std::string_view sign_of_unit(std::string_view text) {
  if (text.find('%') != std::string_view::npos) return "%";
  for (const std::string_view sign : currencies) {
    if (text.find(sign) != std::string_view::npos) return sign;
  }
  return {};
}

std::optional<Quantity> quantity_in(std::string_view text) {
  text = trimmed(text);
  const size_t first = text.find_first_of("0123456789");
  if (first == std::string_view::npos) return std::nullopt;
  const size_t start =
      text.find_first_not_of("+-") == first ? 0 : text.find_last_not_of("+-", first - 1) + 1;
  const size_t end = start > 0
                         ? text.size()
                         : std::min(text.find_first_not_of("0123456789.,' ", first), text.size());
  const Quantity quantity{trimmed(text.substr(start, end - start)),
                          trimmed(start > 0 ? text.substr(0, start) : text.substr(end)), start > 0};
  return any_number(quantity.number) && !quantity.unit.empty() ? std::optional(quantity)
                                                               : std::nullopt;
}

}  // namespace dagweft
