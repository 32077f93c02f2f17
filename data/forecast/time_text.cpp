#include <dagweft/data/forecast/time_text.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <ctime>
#include <ranges>
#include <vector>

#include <fmt/format.h>

#include <dagweft/data/forecast/time_axis.hpp>

namespace dagweft {
namespace {

constexpr std::array day_patterns = {
    "%Y-%m-%d",   "%Y/%m/%d",   "%Y.%m.%d",   "%Y%m%d",     "%d/%m/%Y",   "%m/%d/%Y", "%d.%m.%Y",
    "%d-%m-%Y",   "%m-%d-%Y",   "%-d/%-m/%Y", "%-m/%-d/%Y", "%-d.%-m.%Y", "%d/%m/%y", "%m/%d/%y",
    "%-d/%-m/%y", "%-m/%-d/%y", "%d.%m.%y",   "%d-%b-%Y",   "%d-%b-%y",   "%d %b %Y", "%-d %b %Y",
    "%-d %B %Y",  "%b %d, %Y",  "%b %-d, %Y", "%B %-d, %Y", "%Y/%-m/%-d", "%-d-%b-%y"};
constexpr std::array clock_patterns = {"",           " %H:%M:%S",     "T%H:%M:%S",     " %H:%M",
                                       "T%H:%M",     " %-H:%M",       " %H:%M:%S.000", " %-I:%M %p",
                                       " %-H:%M:%S", " %-I:%M:%S %p", "T%H:%M:%S.000"};
constexpr std::array period_patterns = {
    "%Y-%m", "%Y/%m", "%Y%m",   "%m/%Y", "%m.%Y",  "%m-%Y",  "%b %Y",  "%B %Y",  "%b-%Y",  "%Y %b",
    "%Y-%b", "%Y %B", "%Y Q%q", "%YQ%q", "%Y-Q%q", "Q%q %Y", "Q%q-%Y", "%G-W%V", "%G W%V", "%GW%V"};

std::string date_text(std::string pattern, double days) {
  const auto seconds = static_cast<std::time_t>(std::llround(days * 86'400));
  std::tm date{};
  gmtime_r(&seconds, &date);
  if (const size_t quarter = pattern.find("%q"); quarter != std::string::npos)
    pattern.replace(quarter, 2, std::to_string(date.tm_mon / 3 + 1));
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), pattern.c_str(), &date)};
}

/// -1 unless all of the text is a number.
int digits_value(std::string_view text) {
  int value = -1;
  const char* const end = std::from_chars(text.data(), text.data() + text.size(), value).ptr;
  return end == text.data() + text.size() ? value : -1;
}

/// What follows a time of day to name its zone; empty if nothing does.
std::string_view zone_in(std::string_view text) {
  const size_t clock = text.find(':');
  const size_t zone = clock == std::string_view::npos ? clock : text.find_first_of("Z+-", clock);
  return zone == std::string_view::npos ? std::string_view() : text.substr(zone);
}

double days_ahead_of_utc(std::string_view zone) {
  if (zone.size() < 3) return 0;
  const int minutes = zone.size() < 5 ? 0 : digits_value(zone.substr(zone.size() - 2));
  return (zone[0] == '-' ? -1 : 1) * (digits_value(zone.substr(1, 2)) * 60 + minutes) / 1440.0;
}

/// Those that the number needs, whatever its decimal mark was.
size_t decimals_of(double number) {
  const std::string text = fmt::format("{}", number);
  if (text.find("e-") != std::string::npos) return 17;
  const size_t point = text.find('.');
  return point == std::string::npos ? 0 : text.size() - point - 1;
}

}  // namespace

TimeFormat::TimeFormat(std::span<const WrittenTime> examples, bool are_dates) {
  if (are_dates) {
    choose_pattern(examples);
    return;
  }
  for (const WrittenTime& example : examples)
    decimals_ = std::max(decimals_, decimals_of(example.time));
}

void TimeFormat::choose_pattern(std::span<const WrittenTime> examples) {
  zone_ = zone_in(examples.back().text);
  zone_days_ = days_ahead_of_utc(zone_);
  const auto fits = [&](const std::string& pattern) {
    pattern_ = pattern;
    return std::ranges::all_of(examples, [&](const WrittenTime& example) {
      return zone_in(example.text) != zone_ || (*this)(example.time) == example.text;
    });
  };
  for (const std::string day : day_patterns) {
    if (std::ranges::any_of(clock_patterns, [&](const char* clock) { return fits(day + clock); }))
      return;
  }
  if (std::ranges::any_of(period_patterns, fits)) return;
  const auto has_clock = [](const WrittenTime& example) { return hour_of(example.time) > 0; };
  const bool needs_clock = !zone_.empty() || std::ranges::any_of(examples, has_clock);
  pattern_ = needs_clock ? "%Y-%m-%d %H:%M:%S" : "%Y-%m-%d";
}

std::string TimeFormat::operator()(double time) const {
  if (!pattern_.empty()) return date_text(pattern_, time + zone_days_) + zone_;
  double rounded = 0;
  const std::string text = fmt::format("{:.{}f}", time, decimals_);
  std::from_chars(text.data(), text.data() + text.size(), rounded);
  return decimals_ == 0 ? text : fmt::format("{}", rounded);
}

std::optional<double> start_of_period(std::string_view label) {
  const int64_t year = label.size() > 6 ? digits_value(label.substr(0, 4)) : -1;
  if (year < 0) return std::nullopt;
  label.remove_prefix(label[4] == ' ' || label[4] == '-' ? 5 : 4);
  if (label[0] == 'W') {
    // The first week is the one that holds the 4th of January.
    const double fourth = first_day_of(year * 12) + 3;
    const int week = digits_value(label.substr(1));
    if (week < 1 || week > 53) return std::nullopt;
    return fourth + static_cast<double>(1 - weekday_of(fourth)) + 7 * (week - 1);
  }
  for (const int64_t month : std::views::iota(year * 12, year * 12 + 12)) {
    const double day = first_day_of(month);
    if (label == date_text("%b", day) || label == date_text("%B", day)) return day;
  }
  return std::nullopt;
}

}  // namespace dagweft
