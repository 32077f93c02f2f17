#include <dagweft/interop/export/tables/dates.hpp>

#include <fmt/ranges.h>

#include <array>
#include <cmath>

#include <dagweft/data/tables/dates.hpp>
#include <dagweft/interop/export/tables/strings.hpp>

namespace dagweft::interop::exporter {
namespace {

constexpr const char* month_pattern = "(0?[1-9]|1[0-2])";
constexpr const char* day_pattern = R"((0?[1-9]|[12]\d|3[01]))";

/// Those that a text lacks are 0.
OnnxValue number_fields(const OnnxValue& texts, const std::string& delimiter, int64_t count,
                        ElementType type) {
  return cast(joined(Operand("0").beside(texts), fields(texts, delimiter, count)), type);
}

/// Each of the `cells` holds its clock, and perhaps then AM or PM.
OnnxValue seconds_of_clocks(const OnnxValue& clocks, const OnnxValue& cells) {
  constexpr double noon = 12 * 3600;
  const OnnxValue seconds =
      dot(number_fields(clocks, ":", 3, ElementType::float64), std::vector{3600.0, 60.0, 1.0});
  const OnnxValue in_morning = where(seconds >= noon, seconds - noon, seconds);
  return where(matches(cells, "(?i).* pm *"), in_morning + noon,
               where(matches(cells, "(?i).* am *"), in_morning, seconds));
}

/// Of `01`, `01:30`, `0130`, or an empty text.
OnnxValue seconds_of_offsets(const OnnxValue& offsets) {
  const OnnxValue parts = number_fields(offsets, ":", 2, ElementType::int64);
  const OnnxValue packed =
      where(matches(offsets, R"(\d{4})"), take(parts, 0, 1), dot(parts, Sizes{100, 1}));
  return as_doubles(packed / 100 * 3600 + packed % 100 * 60);
}

/// Of a time of day such as `14:30+01:00`, or an empty one.
OnnxValue seconds_in_utc(const OnnxValue& times, const OnnxValue& cells) {
  const OnnxValue east = fields(flat(fields(times, "Z", 1)), "+", 2);
  const OnnxValue west = fields(take(east, 0, 1), "-", 2);
  return seconds_of_clocks(take(west, 0, 1), cells) + seconds_of_offsets(take(west, 1, 1)) -
         seconds_of_offsets(take(east, 1, 1));
}

/// The days from 1970 to the start of each month, where January of the year 0 is month 0.
OnnxValue start_of_month(const OnnxValue& months) {
  // Count from a March, so that a leap day ends its year, and from a whole cycle of 400 years
  // earlier, so that no number is negative.
  constexpr int64_t days_before_1970 = 146'097 + 719'468;
  const OnnxValue count = months + (400 * 12 - 2);
  const OnnxValue years = count / 12;
  const OnnxValue leap_days = years / 4 - years / 100 + years / 400;
  return years * 365 + leap_days + (count % 12 * 153 + 2) / 5 - days_before_1970;
}

/// The dates of training, where they were all numbers and did not start with a full year.
struct LocalForm {
  std::string pattern;
  Sizes places;  ///< Of the year, the month and the day.
};

std::optional<LocalForm> local_form(const ColumnFormat& format) {
  if (std::string_view("-/.").find(format.date_mark) == std::string_view::npos) return std::nullopt;
  const auto form = [&](const char* first, const char* second, const char* third, Sizes places) {
    return LocalForm{fmt::format("{1}[{0}]{2}[{0}]{3}", format.date_mark, first, second, third),
                     std::move(places)};
  };
  const char* year = R"((\d\d)?\d\d)";
  switch (format.date_order) {
    case DateOrder::day_first: return form(day_pattern, month_pattern, year, {2, 1, 0});
    case DateOrder::month_first: return form(month_pattern, day_pattern, year, {2, 0, 1});
    case DateOrder::year_first: return form(R"(\d\d)", month_pattern, day_pattern, {0, 1, 2});
    default: return std::nullopt;
  }
}

std::string with_any_time(const std::string& date) {
  return fmt::format(" *({})({}{})? *", date, R"([T ]([01]?\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d+)?)?)",
                     R"((Z|[+-]\d\d(:?\d\d)?| (?i:utc|gmt|am|pm))?)");
}

std::string year_first_pattern() {
  return with_any_time(
             fmt::format(R"(\d{{4}}(-{0}-{1}|/{0}/{1}|\.{0}\.{1}))", month_pattern, day_pattern)) +
         R"(| *\d{4}-(0[1-9]|1[0-2]) *)";
}

/// The cells, with those such as `Feb-2018`, `31 Jan 2024` and `Jan 31, 2024` in numbers.
OnnxValue without_month_names(const OnnxValue& cells) {
  constexpr std::array names = {
      "jan(uary)?", "feb(ruary)?", "mar(ch)?",       "apr(il)?",   "may",         "june?",
      "july?",      "aug(ust)?",   "sep(t|tember)?", "oct(ober)?", "nov(ember)?", "dec(ember)?"};
  const std::string name = fmt::format("(?i:{})", fmt::join(names, "|"));
  const auto has_form = [&](const std::string& start) {
    return matches(cells, fmt::format(R"( *{}[-/. ]\d{{4}} *)", start));
  };
  const OnnxValue lacks_day = has_form(name);
  const OnnxValue is_month_first = has_form(fmt::format("{}[-/. ]{},?", name, day_pattern));
  const OnnxValue is_named =
      lacks_day || is_month_first || has_form(fmt::format("{}[-/. ]{},?", day_pattern, name));
  return if_any(is_named, cells, [&] {
    OnnxValue text = joined(where(lacks_day, "1 ", ""), stripped(where(is_named, cells, "1")));
    text = replaced(text, ",", "");
    for (const char* mark : {"-", "/", "."}) text = replaced(text, mark, " ");
    const OnnxValue parts = fields(text, " ", 3);
    OnnxValue month = full_like(cells, "");
    for (size_t place = 0; place < names.size(); ++place) {
      month = where(matches(cells, fmt::format("(?i).*({}).*", names[place])),
                    fmt::format("-{}-", place + 1), month);
    }
    const OnnxValue day = where(is_month_first, take(parts, 1, 1), take(parts, 0, 1));
    return where(is_named, joined(joined(take(parts, 2, 1), month), day), cells);
  });
}

/// What puts each year of two digits nearest to the dates of training.
OnnxValue centuries_of(const OnnxValue& years, const ColumnFormat& format) {
  const int64_t middle = 2000 + std::lround(years_since_2000((format.least + format.most) / 2));
  return (years * -1 + (middle + 50)) / 100 * 100;
}

/// As `date_values` does, refuses a short year that is not clearly nearest to those of training in
/// one century, and a full year that belies the century that training guessed.
OnnxValue in_clear_century(const OnnxValue& days, const OnnxValue& is_short,
                           const FittedColumn& column) {
  constexpr double century = 100 * days_in_a_year;
  const ColumnFormat& format = *column.format;
  const double reach_of_short = (century - days_in_a_year - (format.most - format.least)) / 4;
  const double reach_of_full = format.has_short_years ? century / 2 : double{INFINITY};
  const OnnxValue reach = where(is_short, reach_of_short, reach_of_full);
  return checked(days, days + reach < format.least || days - reach > format.most,
                 {complaint_of(column.name, "is in no clear century: write years in four digits")});
}

}  // namespace

OnnxValue parsed_dates(const OnnxValue& written, const FittedColumn& column,
                       const std::string& missing) {
  const OnnxValue cells = without_month_names(written);
  const std::optional<LocalForm> local = column.format ? local_form(*column.format) : std::nullopt;
  const OnnxValue is_local = local ? matches(cells, with_any_time(local->pattern)) : OnnxValue();
  OnnxValue is_date = matches(cells, year_first_pattern());
  if (local) is_date = is_date || is_local;

  const OnnxValue halves =
      fields(replaced(stripped(where(is_date, cells, "2000-01")), "T", " "), " ", 2);
  const OnnxValue dashed = replaced(replaced(take(halves, 0, 1), "/", "-"), ".", "-");
  OnnxValue date = number_fields(dashed, "-", 3, ElementType::int64);
  OnnxValue is_short = is_date && ~is_date;
  if (local) {
    date = where(unsqueeze(is_local, 1), take(date, local->places, 1), date);
    is_short = is_local && take(date, 0, 1) < 100;
    const OnnxValue centuries = where(is_short, centuries_of(take(date, 0, 1), *column.format), 0);
    date = date + unsqueeze(centuries, 1) * Sizes{1, 0, 0};
  }
  const OnnxValue starts = start_of_month(unsqueeze(dot(date, Sizes{12, 1, 0}), 1) + Sizes{-1, 0});
  const OnnxValue day = take(starts, 0, 1) + maximum(take(date, 2, 1), 1) - 1;
  const OnnxValue time = seconds_in_utc(take(halves, 1, 1), cells) / 86400.0;
  const OnnxValue days = checked(
      where(is_date, as_doubles(day) + time, double{NAN}),
      ~(is_date || matches(cells, missing)) || day >= take(starts, 1, 1),
      {complaint_of(column.name, "is not a date such as 2024-01-31 or 2024-01-31T14:30:00+01:00")});
  const bool has_doubts = local || (column.format && column.format->has_short_years);
  return has_doubts ? in_clear_century(days, is_short, column) : days;
}

OnnxValue parsed_times(const OnnxValue& cells, const FittedColumn& column,
                       const std::string& missing) {
  const bool has_seconds = column.format && column.format->time_parts == 3;
  const OnnxValue is_time = matches(cells, fmt::format(R"( *\d{{1,3}}:[0-5]\d{}( (?i:am|pm))? *)",
                                                       has_seconds ? R"(:[0-5]\d(\.\d+)?)" : ""));
  const OnnxValue clocks = flat(fields(stripped(where(is_time, cells, "0")), " ", 1));
  return checked(where(is_time, seconds_of_clocks(clocks, cells) / 3600.0, double{NAN}),
                 ~(is_time || matches(cells, missing)),
                 {complaint_of(column.name, has_seconds ? "is not a time such as 14:30:00"
                                                        : "is not a time such as 14:30")});
}

}  // namespace dagweft::interop::exporter
