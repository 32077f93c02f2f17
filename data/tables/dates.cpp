#include <array>
#include <chrono>

#include <dagweft/data/tables/cell_text.hpp>

namespace dagweft {
namespace {

/// One of a date's year, month and day.
struct DateField {
  int value = 0;
  size_t digits = 0;  ///< 0 for a month's name.
};

class DateScanner {
 public:
  explicit DateScanner(std::string_view text) : rest_(text) {}

  std::optional<double> scan(bool day_first) {
    const std::optional<std::chrono::year_month_day> date = calendar_date(day_first);
    if (!date || !date->ok()) return std::nullopt;
    const std::optional<double> seconds = rest_.empty() ? 0 : time_of_day();
    if (!seconds || !rest_.empty()) return std::nullopt;
    const auto days = std::chrono::sys_days(*date).time_since_epoch().count();
    return static_cast<double>(days) + *seconds / 86400;
  }

  /// In hours.
  std::optional<double> scan_clock() {
    // One digit after the colon makes a score or a ratio.
    const size_t colon = rest_.find(':');
    if (colon > 3 ||
        rest_.substr(colon + 1, 2).find_first_not_of("0123456789") != std::string_view::npos ||
        rest_.size() < colon + 3)
      return std::nullopt;
    const std::optional<double> seconds = clock_seconds(999);
    return seconds && rest_.empty() ? std::optional(*seconds / 3600) : std::nullopt;
  }

 private:
  /// Passes over one of those letters, and returns it; 0 if none comes next.
  char take(std::string_view letters) {
    if (rest_.empty() || letters.find(rest_[0]) == std::string_view::npos) return 0;
    const char letter = rest_[0];
    rest_.remove_prefix(1);
    return letter;
  }

  std::optional<DateField> number(size_t most_digits) {
    DateField field;
    for (char digit = 0; field.digits < most_digits && (digit = take("0123456789"));
         ++field.digits) {
      field.value = field.value * 10 + (digit - '0');
    }
    return field.digits > 0 ? std::optional(field) : std::nullopt;
  }

  std::string word() {
    std::string letters;
    for (; !rest_.empty() && std::isalpha(static_cast<unsigned char>(rest_[0]));
         rest_.remove_prefix(1)) {
      letters += static_cast<char>(std::tolower(rest_[0]));
    }
    return letters;
  }

  std::optional<DateField> field() {
    static constexpr std::array<std::string_view, 12> months = {
        "january", "february", "march",     "april",   "may",      "june",
        "july",    "august",   "september", "october", "november", "december"};
    const std::string name = word();
    if (name.empty()) return number(4);
    for (int month = 0; month < std::ssize(months) && name.size() >= 3; ++month) {
      if (months[month].starts_with(name)) return DateField{month + 1};
    }
    return std::nullopt;
  }

  std::optional<std::chrono::year_month_day> calendar_date(bool day_first) {
    const auto first = field();
    const char mark = take("-/. ");
    const auto second = field();
    if (!first || !mark || !second) return std::nullopt;
    if (rest_.empty()) return month_of_year(*first, mark, *second);
    const bool has_name = first->digits == 0 || second->digits == 0;
    if (has_name) take(",");
    const auto third = take({&mark, 1}) ? number(4) : std::nullopt;
    if (!third || (mark == ' ' && !has_name)) return std::nullopt;
    if (first->digits == 4) return make(*first, *second, *third);
    // Dates with points are always day first; with a short year they could be version numbers.
    if (mark == '.' && (third->digits != 4 && (first->digits != 2 || second->digits != 2))) {
      return std::nullopt;
    }
    const bool starts_with_day = has_name ? second->digits == 0 : day_first || mark == '.';
    return starts_with_day ? make(*third, *second, *first) : make(*third, *first, *second);
  }

  static std::optional<std::chrono::year_month_day> month_of_year(DateField first, char mark,
                                                                  DateField second) {
    if (first.digits == 0 && second.digits == 4) return make(second, first, {1, 1});
    if (first.digits == 4 && second.digits == 2 && mark == '-') return make(first, second, {1, 1});
    return std::nullopt;
  }

  static std::optional<std::chrono::year_month_day> make(DateField year, DateField month,
                                                         DateField day) {
    if (year.digits != 2 && year.digits != 4) return std::nullopt;
    if (month.digits > 2 || day.digits == 0 || day.digits > 2) return std::nullopt;
    // As POSIX reads a year of two digits.
    if (year.digits == 2) year.value += year.value < 69 ? 2000 : 1900;
    return std::chrono::year(year.value) / month.value / day.value;
  }

  /// In seconds.
  std::optional<double> time_of_day() {
    take(",");
    const std::optional<double> seconds = take("T ") ? clock_seconds(24) : std::nullopt;
    return seconds ? std::optional(*seconds - utc_offset()) : std::nullopt;
  }

  std::optional<double> clock_seconds(int most_hours) {
    const auto hour = number(3);
    const auto minute = take(":") ? number(2) : std::nullopt;
    const auto second = take(":") ? number(2) : DateField{};
    if (!hour || !minute || !second) return std::nullopt;
    if (hour->value > most_hours || minute->value > 59 || second->value > 60) return std::nullopt;
    double seconds = hour->value * 3600 + minute->value * 60 + second->value;
    if (take(".")) {
      double unit = 0.1;
      for (char digit = 0; (digit = take("0123456789")); unit /= 10)
        seconds += unit * (digit - '0');
    }
    take(" ");
    const std::string suffix = word();
    if (suffix == "am" || suffix == "pm") {
      seconds += ((suffix == "pm" ? 12 : 0) - (hour->value >= 12 ? 12 : 0)) * 3600;
    } else if (!suffix.empty() && suffix != "z" && suffix != "utc" && suffix != "gmt") {
      return std::nullopt;
    }
    return seconds;
  }

  int utc_offset() {
    const char sign = take("+-");
    if (!sign) return 0;
    const int hours = number(2).value_or(DateField{}).value;
    take(":");
    return (sign == '-' ? -60 : 60) * (hours * 60 + number(2).value_or(DateField{}).value);
  }

  std::string_view rest_;
};

}  // namespace

std::optional<double> date_value(std::string_view text, bool day_first) {
  return DateScanner(trimmed(text)).scan(day_first);
}

std::optional<double> clock_value(std::string_view text) {
  return DateScanner(trimmed(text)).scan_clock();
}

}  // namespace dagweft
