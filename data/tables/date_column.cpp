// The order and the century of a column of dates, and the parts of a column of times.

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>

#include <dagweft/data/tables/column_values.hpp>
#include <dagweft/data/tables/dates.hpp>
#include <dagweft/data/tables/setting_error.hpp>

namespace dagweft {
namespace {

constexpr double days_in_a_century = 100 * days_in_a_year;
constexpr const char* year_help = "write the years with four digits";

struct DayRange {
  double first = INFINITY;
  double last = -INFINITY;

  bool empty() const { return first > last; }
  void add(double day) {
    first = std::min(first, day);
    last = std::max(last, day);
  }
  double distance_to(double day) const { return std::max({first - day, day - last, 0.0}); }
};

class DateColumn {
 public:
  DateColumn(const ColumnContext& context, const TableColumn& column)
      : context_(context), column_(column), dates_(column.texts.size()) {
    const std::vector<int64_t> counts = column.text_counts();
    for (size_t text = 0; text < dates_.size(); ++text) {
      if (counts[text] > 0) dates_[text] = written_date(column.texts[text]);
    }
  }

  ColumnValues values() {
    choose_order();
    ColumnValues values = read_texts(
        column_,
        [&](size_t text) { return dates_[text] ? dates_[text]->days(order_) : std::nullopt; },
        [&](int64_t row) { throw not_a_date(row); });
    const bool has_short_years =
        find([](const WrittenDate& date) { return date.has_short_year(); }).has_value();
    if (has_short_years) place_centuries(values.meanings);
    require_century_of_training(values.meanings);
    DayRange range;
    for (const double day : values.meanings) {
      if (!std::isnan(day)) range.add(day);
    }
    values.format = {.date_order = mark_ ? order_ : DateOrder::unknown,
                     .date_mark = mark_,
                     .has_short_years = has_short_years,
                     .least = range.empty() ? 0 : range.first,
                     .most = range.empty() ? 0 : range.last};
    return values;
  }

 private:
  std::optional<int64_t> find(const std::function<bool(const WrittenDate&)>& test) const {
    return column_.find_text([&](size_t text) { return dates_[text] && test(*dates_[text]); });
  }
  const WrittenDate& date_at(int64_t row) const { return *dates_[column_.cells[row].text()]; }

  /// The first row that is one date in the one order, and another in the other.
  std::optional<int64_t> first_read_two_ways(DateOrder one, DateOrder other) const {
    return find([&](const WrittenDate& date) {
      return date.days(one) && date.days(other) && date.days(one) != date.days(other);
    });
  }

  /// Those in which the most dates can be read.
  std::vector<DateOrder> possible_orders() const {
    std::vector<DateOrder> best;
    int64_t most = 0;
    for (const DateOrder order : date_orders) {
      const int64_t count = std::ranges::count_if(
          dates_, [&](const auto& date) { return date && date->days(order); });
      if (count > most) best.clear();
      if (count >= most) best.push_back(order);
      most = std::max(most, count);
    }
    return best;
  }

  /// The stored order holds for dates that are written as those of training were.
  DateOrder stored_order() const {
    const ColumnFormat* stored = context_.stored;
    if (!stored) return DateOrder::unknown;
    if (stored->is_partial) return mark_ == '.' ? DateOrder::day_first : stored->date_order;
    const bool is_alike = stored->date_mark == mark_ && !context_.has_other_separator();
    return is_alike ? stored->date_order : DateOrder::unknown;
  }

  void choose_order() {
    const auto open = find([](const WrittenDate& date) {
      return date.fields[0].digits % 4 != 0 && (!date.names_month() || date.has_short_year());
    });
    if (!open) return;
    // Dates with a month's name, such as `31-Jan-24`, are tracked apart, since their order says
    // nothing about `01-02-24`.
    mark_ = date_at(*open).names_month() ? 'M' : date_at(*open).mark;
    if (context_.above && context_.above->date_mark == mark_) {
      order_ = context_.above->date_order;
      return;
    }
    std::vector<DateOrder> orders = possible_orders();
    const auto is_possible = [&](DateOrder order) { return std::ranges::count(orders, order) > 0; };
    const Json& setting = context_.settings["dates"];
    const DateOrder given = date_order_named(setting.is_text() ? setting.text() : "");
    if (is_possible(given) || first_read_two_ways(given, orders[0])) {
      orders = {given};
    } else if (is_possible(stored_order())) {
      orders = {stored_order()};
    } else if (is_possible(DateOrder::day_first) && (mark_ == '.' || mark_ == 'M')) {
      std::erase(orders, mark_ == '.' ? DateOrder::month_first : DateOrder::year_first);
    }
    order_ = orders[0];
    for (const DateOrder other : orders) {
      if (const auto row = first_read_two_ways(order_, other)) throw ambiguous(*row, other);
    }
    // Dates such as `01/01/2024` are the same in two orders, so they establish no order for later
    // files.
    if (orders.size() > 1 && mark_ != 'M') mark_ = 0;
  }

  TableSettingError ambiguous(int64_t row, DateOrder other) const {
    const auto field = [](DateOrder order) {
      return to_string(order).substr(0, to_string(order).find('_'));
    };
    return TableSettingError(context_.table.cell_error(
        column_, row,
        fmt::format("is ambiguous: the {} or the {} may come first", field(order_), field(other)),
        fmt::format(R"(add "table": {{"dates": "{}"}} or "{}" to `data`)", to_string(order_),
                    to_string(other))));
  }

  Error not_a_date(int64_t row) const {
    const bool has_other_order = dates_[column_.cells[row].text()].has_value();
    return context_.table.cell_error(
        column_, row,
        has_other_order ? fmt::format("is not a date in the order `{}`", to_string(order_))
                        : "is not a date",
        "dates such as 2024-01-31 are always understood");
  }

  /// The range that dates with two-digit years are assumed to lie near. `days` has them in the
  /// 2000s.
  DayRange reference_range(const std::vector<double>& days) const {
    if (const ColumnFormat* stored = context_.stored; stored && stored->most != 0) {
      return {stored->least, stored->most};
    }
    DayRange full;
    std::set<double> short_ones;
    for (size_t text = 0; text < days.size(); ++text) {
      if (!dates_[text]) continue;
      dates_[text]->has_short_year() ? void(short_ones.insert(days[text])) : full.add(days[text]);
    }
    if (!full.empty()) return full;
    // Choose the shortest span of time that holds them all, and whose middle is from 1945 to 2044.
    DayRange range{*short_ones.begin(), *short_ones.rbegin()};
    for (auto next = std::next(short_ones.begin()); next != short_ones.end(); ++next) {
      const DayRange wrapped{*next - days_in_a_century, *std::prev(next)};
      if (wrapped.last - wrapped.first < range.last - range.first) range = wrapped;
    }
    if (years_since_2000((range.first + range.last) / 2) < 45) return range;
    return {range.first - days_in_a_century, range.last - days_in_a_century};
  }

  void place_centuries(std::vector<double>& days) const {
    const DayRange range = reference_range(days);
    const bool knows_only_mean = context_.stored && context_.stored->is_partial;
    const auto doubtful = column_.find_text([&](size_t text) {
      if (!dates_[text] || !dates_[text]->has_short_year()) return false;
      std::array<std::pair<double, double>, 4> choices;
      for (int century = 18; century < 22; ++century) {
        const double day = dates_[text]->days(order_, 100 * century).value_or(INFINITY);
        choices[century - 18] = {range.distance_to(day), day};
      }
      std::ranges::sort(choices);
      days[text] = choices[0].second;
      // The century is certain only if it is much nearer than the next best: by a factor of three,
      // and a year more.
      return !knows_only_mean && choices[1].first < 3 * choices[0].first + days_in_a_year;
    });
    if (!doubtful) return;
    throw context_.table.cell_error(column_, *doubtful, "is ambiguous in its century", year_help);
  }

  /// Training guessed the century of its two-digit years. A later file with full years can show
  /// that the guess was wrong.
  void require_century_of_training(const std::vector<double>& days) const {
    if (!context_.stored || !context_.stored->has_short_years) return;
    const DayRange range{context_.stored->least, context_.stored->most};
    const auto far = column_.find_text([&](size_t text) {
      return dates_[text] && range.distance_to(days[text]) > days_in_a_century / 2;
    });
    if (!far) return;
    throw context_.table.cell_error(
        column_, *far, "is of another century than the short years of training were taken for",
        std::string(year_help) + ", and train again");
  }

  const ColumnContext& context_;
  const TableColumn& column_;
  std::vector<std::optional<WrittenDate>> dates_;  ///< Of each text.
  DateOrder order_ = DateOrder::day_first;
  char mark_ = 0;  ///< Of the dates whose order was open.
};

/// `14:30` is `14:30:00` as a time of day, but `0:14:30` as a duration.
bool are_same_times(const ColumnValues& read, const ColumnFormat& stored) {
  const int64_t parts = read.format.time_parts;
  if (parts == 0 || stored.time_parts == 0 || parts == stored.time_parts) return true;
  const auto has_seconds = [](double hours) {
    return std::abs(hours * 60 - std::round(hours * 60)) > 1e-6;
  };
  const auto is_time_of_day = [](double hours) { return hours >= 1 && hours <= 24; };
  return is_time_of_day(stored.most) && read.format.most <= 24 &&
         std::ranges::none_of(read.meanings, has_seconds);
}

}  // namespace

ColumnValues date_values(const ColumnContext& context, TableColumn& column) {
  column.spell_numbers();
  return DateColumn(context, column).values();
}

ColumnValues time_values(const ColumnContext& context, TableColumn& column) {
  column.spell_numbers();
  const DataTable& table = context.table;
  ColumnValues values = read_texts(
      column, [&](size_t text) { return clock_value(column.texts[text]); },
      [&](int64_t row) { throw table.cell_error(column, row, "is not a time such as 14:30"); });
  const auto first_of_parts = [&](int parts) {
    return column.find_text(
        [&](size_t text) { return std::ranges::count(column.texts[text], ':') == parts - 1; });
  };
  const std::optional<int64_t> of_two = first_of_parts(2);
  const std::optional<int64_t> of_three = first_of_parts(3);
  if (of_two && of_three) {
    throw table.cell_error(
        column, *of_two,
        "is ambiguous among times of three parts: it may start with hours or minutes",
        "write them all as H:MM:SS");
  }
  values.format.time_parts = of_two ? 2 : (of_three ? 3 : 0);
  for (const double time : values.meanings)
    values.format.most = std::fmax(values.format.most, time);
  if (!context.stored || are_same_times(values, *context.stored)) return values;
  throw table.cell_error(column, of_two ? *of_two : *of_three,
                         fmt::format("is ambiguous, since the times of training had {} parts",
                                     context.stored->time_parts),
                         "write them as they were in training");
}

}  // namespace dagweft
