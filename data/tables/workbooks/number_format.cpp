#include <dagweft/data/tables/workbooks/number_format.hpp>

#include <chrono>
#include <cmath>

#include <fmt/format.h>

#include <dagweft/support/text.hpp>

namespace dagweft {
namespace {

using FormatKind = NumberFormat::Kind;

constexpr int64_t milliseconds_in_a_day = 86'400'000;
/// Excel counts a 29 February 1900, which never was, as Lotus 1-2-3 did.
constexpr int64_t false_leap_day = 60;
/// The first day of the year 10000.
constexpr double day_past_the_last = 2'958'466;

NumberFormat built_in_format(int64_t id) {
  const auto within = [&](int first, int last) { return id >= first && id <= last; };
  if (within(9, 10) || within(67, 68)) return {FormatKind::percent};
  if (id == 46 || id == 79) return {FormatKind::duration};
  if (within(18, 21) || within(32, 33) || within(45, 47)) return {FormatKind::time};
  // From 27 on, they are the dates of East Asian and Thai editions.
  const bool is_date = within(14, 22) || within(27, 36) || within(50, 58) || within(71, 81);
  return {is_date ? FormatKind::date : FormatKind::plain};
}

/// The letters of a format's first section that stand for parts of the value: no literal text,
/// colour, locale or padding. Elapsed time, as in `[h]`, leaves a bracket.
std::string placeholders_of(std::string code) {
  code = lower_case(std::move(code));
  std::string kept;
  for (size_t at = 0; at < code.size() && code[at] != ';'; ++at) {
    const char letter = code[at];
    if (letter == '"' || letter == '[') {
      const size_t end = std::min(code.find(letter == '[' ? ']' : '"', at + 1), code.size());
      if (letter == '[' && code.find_first_not_of("hms", at + 1) == end) kept += '[';
      at = end;
    } else if (letter == '\\' || letter == '_' || letter == '*') {
      ++at;
    } else {
      kept += letter;
    }
  }
  return kept;
}

NumberFormat format_of_code(std::string_view code) {
  const std::string letters = placeholders_of(std::string(code));
  const auto has = [&](const char* any) { return letters.find_first_of(any) != std::string::npos; };
  if (has("[")) return {FormatKind::duration};
  // Programs write units without quotes, as in `0.0 days`. Only seconds have digits after them.
  const bool has_digits = has("#?") || letters.find('0') < letters.find_first_of("ymdhs");
  if (!has_digits && has("ymdhs") && letters != "standard")
    return {has("yd") || !has("hs") ? FormatKind::date : FormatKind::time};
  if (has("%")) return {FormatKind::percent};
  const bool is_zeros = letters.size() < 20 && letters.find_first_not_of('0') == std::string::npos;
  return {.digits = is_zeros ? static_cast<int>(letters.size()) : 0};
}

/// Spreadsheets show 15 digits, which hides the rounding in a sum such as 0.1 + 0.2.
std::string number_text(double value, int digits = 0) {
  if (value == std::trunc(value) && std::abs(value) < 1e18)
    return fmt::format("{:0{}}", static_cast<int64_t>(value), std::max(digits, 1));
  return fmt::format("{:.15g}", value);
}

std::string percent_text(double value) {
  std::string text = number_text(100 * value);
  // A fourth decimal shows that the point stands before no thousands.
  if (text.size() > 4 && text[text.size() - 4] == '.') text += '0';
  return text + '%';
}

std::string clock_text(int64_t milliseconds) {
  const std::chrono::hh_mm_ss time{std::chrono::milliseconds(milliseconds)};
  std::string text =
      fmt::format("{}{:02}:{:02}:{:02}", time.is_negative() ? "-" : "", time.hours().count(),
                  time.minutes().count(), time.seconds().count());
  if (time.subseconds().count() > 0) text += fmt::format(".{:03}", time.subseconds().count());
  return text;
}

std::string date_text(int64_t milliseconds, bool counts_from_1904) {
  using namespace std::chrono;
  const int64_t day = floor<days>(std::chrono::milliseconds(milliseconds)).count();
  sys_days start = counts_from_1904 ? 1904y / 1 / 1 : 1899y / 12 / 30;
  if (!counts_from_1904 && day > 0 && day < false_leap_day) start += days(1);
  const year_month_day date = start + days(day);
  std::string text = fmt::format("{:04}-{:02}-{:02}", int{date.year()}, unsigned{date.month()},
                                 unsigned{date.day()});
  const int64_t time = milliseconds - day * milliseconds_in_a_day;
  return time > 0 ? text + ' ' + clock_text(time) : text;
}

}  // namespace

CsvField number_field(double value, NumberFormat format, bool counts_from_1904) {
  if (!std::isfinite(value)) return CsvField(error_field);
  if (format.kind == FormatKind::percent) return percent_text(value);
  if (format.kind == FormatKind::plain || std::abs(value) >= day_past_the_last)
    return number_text(value, format.digits);
  const int64_t milliseconds = std::llround(value * milliseconds_in_a_day);
  // A format of hours may also hide a date, and one of dates may be put on a time of day.
  const bool is_clock = format.kind == FormatKind::duration ||
                        (format.kind == FormatKind::time && value < false_leap_day) ||
                        (value >= 0 && value < 1 && !counts_from_1904);
  return is_clock ? clock_text(milliseconds) : date_text(milliseconds, counts_from_1904);
}

void CellStyles::define_format(int64_t id, std::string_view code) {
  defined_[id] = format_of_code(code);
}

CsvField CellStyles::field(double value, size_t style) const {
  const int64_t id = style < format_ids_.size() ? format_ids_[style] : 0;
  const auto defined = defined_.find(id);
  return number_field(value, defined == defined_.end() ? built_in_format(id) : defined->second,
                      counts_from_1904_);
}

}  // namespace dagweft
