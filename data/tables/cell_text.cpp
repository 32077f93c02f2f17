#include <dagweft/data/tables/cell_text.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <memory>
#include <span>

#include <fmt/format.h>
#include <utf8proc.h>

namespace dagweft {
namespace {

using Words = std::initializer_list<std::string_view>;

constexpr std::string_view no_break_space = "\u00a0";
constexpr std::string_view narrow_space = "\u202f";

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool strip_prefix(std::string_view& text, Words prefixes) {
  const auto* found =
      std::ranges::find_if(prefixes, [&](auto word) { return text.starts_with(word); });
  if (found != prefixes.end()) text.remove_prefix(found->size());
  return found != prefixes.end();
}

bool strip_suffix(std::string_view& text, Words suffixes) {
  const auto* found =
      std::ranges::find_if(suffixes, [&](auto word) { return text.ends_with(word); });
  if (found != suffixes.end()) text.remove_suffix(found->size());
  return found != suffixes.end();
}

bool strip_brackets(std::string_view& text) {
  const bool has_them = text.size() > 2 && text.front() == '(' && text.back() == ')';
  if (has_them) text = text.substr(1, text.size() - 2);
  return has_them;
}

bool is_any_of(std::string_view text, Words lower_case_words) {
  return std::ranges::any_of(lower_case_words, [&](std::string_view word) {
    return std::ranges::equal(text, word, {}, [](unsigned char letter) {
      return static_cast<char>(std::tolower(letter));
    });
  });
}

/// NaN if it is none. That is much faster to return than an optional, and this runs for every cell.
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
    const bool has_mark = strip_prefix(
        text, {decimal == '.' ? "," : ".", " ", "'", "’", no_break_space, narrow_space});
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

std::string mapped_unicode(std::string_view text, int options) {
  utf8proc_uint8_t* result = nullptr;
  const auto size =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text),
                   &result, static_cast<utf8proc_option_t>(options));
  const std::unique_ptr<void, void (*)(void*)> owner(result, std::free);
  return size < 0 ? std::string(text) : std::string(reinterpret_cast<char*>(result), size);
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  const auto is_space = [](unsigned char letter) { return letter <= ' '; };
  do {
    while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
    while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  } while (strip_prefix(text, {no_break_space}) || strip_suffix(text, {no_break_space}));
  return text;
}

double plain_number(std::string_view text, char decimal) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  std::array<char, 40> copy;
  if (text.empty() || text.size() > copy.size()) return NAN;
  // One branch that is rarely taken, where two would each be a guess.
  if (text.size() > 1 && (int{text[0] == '0'} & int{is_digit(text[1])})) return NAN;
  if (decimal != '.') {
    std::ranges::transform(text, copy.begin(), [&](char letter) {
      return letter == decimal ? '.' : (letter == '.' ? decimal : letter);
    });
    text = {copy.data(), text.size()};
  }
  const double value = whole_text_as_number(text);
  return std::abs(value) < 0x1p53 ? value : NAN;
}

std::optional<double> any_number(std::string_view text, char decimal) {
  const Words minus_signs = {"-", "−"};
  const Words currencies = {"$", "€", "£", "¥", "₹", "₩", "₽", "₺", "₪", "₫", "฿", "₴", "₦", "₱"};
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
  const bool is_number = any_number(quantity.number, '.') || any_number(quantity.number, ',');
  return is_number && !quantity.unit.empty() ? std::optional(quantity) : std::nullopt;
}

std::optional<double> boolean_value(std::string_view text) {
  if (is_any_of(trimmed(text), {"true"})) return 1;
  if (is_any_of(trimmed(text), {"false"})) return 0;
  return std::nullopt;
}

bool means_missing(std::string_view text, bool among_numbers) {
  text = trimmed(text);
  // In other cases, `na` and `nan` are words and names.
  if (text == "NA" || text == "NaN" || text == "nan") return true;
  if (is_any_of(text, {"", "n/a", "#n/a", "<na>", "null", "?", "\\n"})) return true;
  // A formula that failed.
  if (is_any_of(text, {"#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"})) return true;
  return among_numbers &&
         is_any_of(text, {"na", "nan", "-nan", "nat", "none", "-", "--", "–", "—", "."});
}

bool means_total(std::string_view text) {
  text = trimmed(text);
  strip_suffix(text, {":"});
  return is_any_of(text, {"total",      "totals",         "grand total", "sum",   "summe",
                          "gesamt",     "gesamtergebnis", "gesamtsumme", "somme", "total général",
                          "totale",     "total general",  "total geral", "suma",  "totaal",
                          "eindtotaal", "summa",          "razem",       "Итого", "合计",
                          "总计",       "合計",           "総計"});
}

std::string category_name(std::string_view text) {
  text = trimmed(text);
  const size_t point = text.find_first_not_of("-0123456789");
  const bool is_whole = point > 0 && point < text.size() - 1 && text[point] == '.' &&
                        text.find_first_not_of('0', point + 1) == std::string_view::npos;
  return mapped_unicode(is_whole ? text.substr(0, point) : text,
                        UTF8PROC_STABLE | UTF8PROC_COMPOSE);
}

std::string loose_key(std::string_view text) {
  for (const char decimal : {'.', ','}) {
    const double number = plain_number(trimmed(text), decimal);
    if (!std::isnan(number)) return fmt::format("{}", number);
  }
  std::string key = mapped_unicode(text, UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT |
                                             UTF8PROC_CASEFOLD | UTF8PROC_IGNORE);
  std::erase_if(key, [](unsigned char letter) { return letter <= ' ' || letter == '_'; });
  if (key.size() > 1 && key.back() == '.') key.pop_back();
  return key;
}

bool category_precedes(const std::string& a, const std::string& b) {
  const auto value = [](const std::string& name) {
    const double number = whole_text_as_number(name);
    return std::isnan(number) ? INFINITY : number;
  };
  const double first = value(a);
  const double second = value(b);
  return first == second ? a < b : first < second;
}

std::string shown_cell(std::string_view text) {
  constexpr size_t longest = 60;
  size_t end = std::min(text.size(), longest);
  while (end < text.size() && (text[end] & 0xc0) == 0x80) ++end;
  std::string shown = "`";
  for (const char letter : text.substr(0, end)) {
    if (static_cast<unsigned char>(letter) < ' ') {
      shown += fmt::format("\\x{:02x}", static_cast<int>(letter));
    } else {
      shown += letter;
    }
  }
  return shown + (end < text.size() ? "...`" : "`");
}

}  // namespace dagweft
