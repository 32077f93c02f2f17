#include <dagweft/data/tables/dates.hpp>

#include <algorithm>
#include <chrono>

#include <dagweft/data/tables/cell_text.hpp>

namespace dagweft {
namespace {

WrittenDate first_of_month(DateField year, int month) { return {{year, {month, 2}, {1, 2}}}; }

std::optional<double> days_of(DateField year, DateField month, DateField day, int century) {
  if (year.digits != 2 && year.digits != 4) return std::nullopt;
  if (month.digits > 2 || day.digits == 0 || day.digits > 2) return std::nullopt;
  const auto date =
      std::chrono::year(year.value + (year.digits == 2 ? century : 0)) / month.value / day.value;
  if (!date.ok()) return std::nullopt;
  return std::chrono::sys_days(date).time_since_epoch().count();
}

class DateScanner {
 public:
  explicit DateScanner(std::string_view text) : rest_(text) {}

  std::optional<WrittenDate> scan_date() {
    std::optional<WrittenDate> date = calendar_date();
    const std::optional<double> seconds = !date || rest_.empty() ? 0 : time_of_day();
    if (!date || !seconds || !rest_.empty()) return std::nullopt;
    date->seconds = *seconds;
    return date;
  }

  /// Such as `Q1 2020` or `2020Q1`.
  std::optional<WrittenDate> scan_quarter() {
    std::optional<DateField> year = number(4);
    if (year) take("-/ ");
    const char quarter = take("Qq") ? take("1234") : 0;
    if (!year && take("-/ ")) year = number(4);
    if (!quarter || !year || year->digits != 4 || !rest_.empty()) return std::nullopt;
    return first_of_month(*year, 3 * (quarter - '0') - 2);
  }

  /// In hours.
  std::optional<double> scan_clock() {
    // With one digit after the colon, it is a score or a ratio, and not a time.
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

  std::optional<DateField> number(int most_digits) {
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

  std::optional<WrittenDate> calendar_date() {
    const auto first = field();
    const char mark = take("-/. ");
    const auto second = field();
    if (!first || !mark || !second) return std::nullopt;
    if (rest_.empty()) return month_of_year(*first, mark, *second);
    const bool has_name = first->digits == 0 || second->digits == 0;
    if (has_name) take(",");
    const auto third = take({&mark, 1}) ? number(4) : std::nullopt;
    if (!third || (mark == ' ' && !has_name)) return std::nullopt;
    const WrittenDate date{{*first, *second, *third}, mark};
    const bool may_be_version =
        mark == '.' && date.has_short_year() && (first->digits != 2 || second->digits != 2);
    return may_be_version ? std::nullopt : std::optional(date);
  }

  /// Such as `Jan 2020`, `01/2020` or `2020-01`.
  static std::optional<WrittenDate> month_of_year(DateField first, char mark, DateField second) {
    if (first.digits == 0 && second.digits == 4) return first_of_month(second, first.value);
    if (first.digits == 4 && second.digits == 2 && (mark == '-' || mark == '/')) {
      return first_of_month(first, second.value);
    }
    const bool ends_in_year = second.value >= 1900 && second.value < 2100;
    if (first.digits != 2 || !ends_in_year || mark == ' ') return std::nullopt;
    return first_of_month(second, first.value);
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

std::optional<double> WrittenDate::days(DateOrder order, int century) const {
  const auto& [first, second, third] = fields;
  if (second.digits == 0 && (order != DateOrder::year_first || !has_short_year())) {
    order = DateOrder::day_first;
  }
  if (first.digits == 0) order = DateOrder::month_first;
  if (first.digits == 4) order = DateOrder::year_first;
  std::optional<double> day;
  if (order == DateOrder::day_first) day = days_of(third, second, first, century);
  if (order == DateOrder::month_first) day = days_of(third, first, second, century);
  if (order == DateOrder::year_first) day = days_of(first, second, third, century);
  return day ? std::optional(*day + seconds / 86400) : std::nullopt;
}

std::optional<WrittenDate> written_date(std::string_view text) {
  text = trimmed(text);
  std::optional<WrittenDate> date = DateScanner(text).scan_date();
  if (!date) date = DateScanner(text).scan_quarter();
  const auto is_valid = [&](DateOrder order) { return date->days(order).has_value(); };
  return date && std::ranges::any_of(date_orders, is_valid) ? date : std::nullopt;
}

std::optional<double> clock_value(std::string_view text) {
  return DateScanner(trimmed(text)).scan_clock();
}

}  // namespace dagweft
