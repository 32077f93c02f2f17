#include <dagweft/data/starter/frequency.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include <fmt/format.h>

#include <dagweft/data/tables/dates.hpp>

namespace dagweft {
namespace {

constexpr double seconds_in_a_day = 86'400;
/// A window holds three seasons or more.
constexpr int64_t longest_season = 1500;

/// From each row to the next of its series, in rising order.
std::vector<double> distances_of(const SeriesKeys& keys, const SeriesOrder& order) {
  std::vector<double> distances;
  const std::vector<int64_t> previous = order.previous_rows();
  for (size_t row = 0; row < previous.size(); ++row) {
    if (previous[row] >= 0) distances.push_back(keys.times[row] - keys.times[previous[row]]);
  }
  std::ranges::sort(distances);
  return distances;
}

/// Months differ in length, holidays move a weekly row, and decimal years are rounded.
std::span<const double> distances_near(const std::vector<double>& distances, double step) {
  return {std::ranges::lower_bound(distances, 0.8 * step),
          std::ranges::upper_bound(distances, 1.2 * step)};
}

double usual_step(const std::vector<double>& distances, double smallest_unit) {
  for (const size_t place : {distances.size() / 2, distances.size() / 10, size_t{0}}) {
    const std::span<const double> near = distances_near(distances, distances[place]);
    const double step = std::reduce(near.begin(), near.end()) / static_cast<double>(near.size());
    const auto misfits = std::ranges::count_if(distances, [&](double distance) {
      return distance < step / 2 || std::abs(std::remainder(distance, step)) > 0.2 * step;
    });
    if (misfits * 20 <= std::ssize(distances)) return step;
  }
  int64_t units = 0;
  for (const double distance : distances)
    units = std::gcd(units, std::llround(std::min(distance / smallest_unit, 1e15)));
  return units > 0 ? static_cast<double>(units) * smallest_unit : distances[0];
}

/// In the largest of the units that divides it.
Frequency in_units(double count, std::initializer_list<std::pair<const char*, int>> units) {
  Frequency frequency;
  for (const auto& [name, size] : units) {
    if (std::llround(count) % size == 0)
      frequency = {name, std::max(std::round(count / size), 1.0)};
  }
  return frequency;
}

Frequency frequency_of_dates(const std::vector<double>& distances) {
  const double mean = usual_step(distances, 1 / seconds_in_a_day);
  const double months = mean * 12 / days_in_a_year;
  const std::span<const double> near = distances_near(distances, mean);
  const double days = near.empty() ? mean : near[near.size() / 2];
  const bool never_varies = near.size() >= 4 && near.back() - near.front() < 0.5 && days < 365;
  if (months > 0.9 && std::abs(std::remainder(months, 1)) < 0.1 && !never_varies)
    return in_units(months, {{"month", 1}, {"quarter", 3}, {"year", 12}});
  if (days > 0.9 && std::abs(std::remainder(days, 1)) < 0.03 * days)
    return in_units(days, {{"day", 1}, {"week", 7}});
  double seconds = days * seconds_in_a_day;
  // Clocks that log a reading drift a little.
  if (std::abs(std::remainder(seconds, 60)) < 0.01 * seconds)
    seconds = std::round(seconds / 60) * 60;
  return in_units(std::max(seconds, 1.0), {{"second", 1}, {"minute", 60}, {"hour", 3600}});
}

Frequency frequency_of_numbers(const std::vector<double>& distances) {
  const double step = usual_step(distances, 1);
  if (step > 0.9 && std::abs(std::remainder(step, 1)) < 0.01) return {.step = std::round(step)};
  const bool divides_one = step < 1 && std::abs(std::remainder(1 / step, 1)) < 0.08;
  return {.step = divides_one ? 1 / std::round(1 / step) : step};
}

/// Shops, offices and markets have rows only while they are open.
void find_opening_times(const SeriesKeys& keys, Frequency& frequency) {
  const auto [first, last] = std::ranges::minmax(keys.times);
  std::set<int64_t> weekdays;
  double opening = 24;
  double closing = 0;
  for (const double time : keys.times) {
    weekdays.insert(weekday_of(time));
    opening = std::min(opening, hour_of(time));
    closing = std::max(closing, hour_of(time));
  }
  if (weekdays.size() < 7 && last - first > 10)
    frequency.weekdays = {weekdays.begin(), weekdays.end()};
  const double step_hours = 24 * frequency.length();
  if (step_hours < 24 && closing - opening < 24 - 1.5 * step_hours && last - first > 2)
    frequency.hours = {opening, closing};
}

/// The mean distance between values that lie `lag` steps apart, each series in its own scale and
/// without its trend. It dips at the length of a season.
class Variogram {
 public:
  explicit Variogram(const SeriesGrid& grid) {
    constexpr int64_t most_values = 40'000;
    const int64_t stride = std::ssize(grid.series) / 100 + 1;
    int64_t values = 0;
    for (size_t index = 0; index < grid.series.size() && values < most_values; index += stride) {
      const std::span<const double> all = grid.series[index].values;
      const auto latest = all.last(std::min<size_t>(all.size(), most_values / 4));
      if (const double scale = distance(latest, 1).first; scale > 0)
        series_.emplace_back(latest, scale);
      values += std::ssize(latest);
    }
  }

  /// Whether the distance at that lag is clearly below `usual`.
  bool dips(int64_t lag, double usual) const {
    const auto [own, pairs] = pooled(lag);
    return own < usual * (0.97 - 2 / std::sqrt(pairs));
  }
  double operator()(int64_t lag) const { return pooled(lag).first; }

 private:
  /// With the number of pairs.
  static std::pair<double, double> distance(std::span<const double> values, int64_t lag) {
    std::vector<double> changes;
    for (int64_t place = lag; place < std::ssize(values); ++place) {
      if (const double change = values[place] - values[place - lag]; !std::isnan(change))
        changes.push_back(change);
    }
    if (changes.size() < 2) return {0, 0};
    const auto pairs = static_cast<double>(changes.size());
    const double trend = std::reduce(changes.begin(), changes.end()) / pairs;
    double total = 0;
    for (const double change : changes) total += std::abs(change - trend);
    return {total / pairs, pairs};
  }

  std::pair<double, double> pooled(int64_t lag) const {
    double total = 0;
    double all_pairs = 0;
    for (const auto& [values, scale] : series_) {
      const auto [own, pairs] = distance(values, lag);
      total += own / scale * pairs;
      all_pairs += pairs;
    }
    return {total / all_pairs, all_pairs};
  }

  std::vector<std::pair<std::span<const double>, double>> series_;
};

/// The shortest lag whose dip is nearly the deepest.
Seasons season_in_values(const SeriesGrid& grid) {
  const Variogram variogram(grid);
  std::vector<std::pair<int64_t, double>> dips;
  double total = variogram(1);
  for (int64_t lag = 2; lag <= std::min<int64_t>(typical_length(grid) / 3, 400); ++lag) {
    const double own = variogram(lag);
    const double usual = total / static_cast<double>(lag - 1);
    total += own;
    // A cycle whose length wanders, as the sun's does, fades by its second turn.
    const bool is_dip =
        own < 0.85 * usual && own <= variogram(lag - 1) && own <= variogram(lag + 1);
    if (is_dip && variogram.dips(lag, 0.9 * usual) && variogram(2 * lag) < variogram(lag + lag / 2))
      dips.emplace_back(lag, own);
  }
  if (dips.empty()) return {.reason = "no season shows in the values"};
  const double deepest = std::ranges::min(dips, {}, &std::pair<int64_t, double>::second).second;
  const auto first =
      std::ranges::find_if(dips, [&](const auto& dip) { return dip.second <= 1.15 * deepest; });
  return {first->first, 0, "as the values show"};
}

Seasons seasons_of_numbers(const SeriesGrid& grid) {
  const int64_t in_one = std::llround(1 / grid.frequency.step);
  for (const int64_t known : {4, 6, 7, 12, 13, 24, 26, 48, 52}) {
    if (in_one == known) return {in_one, 0, "from one whole number to the next"};
  }
  const double start = grid.series[0].time_at(0);
  if (grid.frequency.step >= 1 && start >= 1000 && start < 2200 &&
      typical_length(grid) < 2200 - start)
    return {.reason = "years have no season"};
  return season_in_values(grid);
}

Seasons seasons_within_days(const SeriesGrid& grid) {
  const int64_t day = grid.frequency.steps_in_a_day();
  const int64_t week = day * grid.frequency.days_in_a_week();
  const int64_t length = typical_length(grid);
  if (day > longest_season || length < 2 * day) return season_in_values(grid);
  if (week > longest_season || length < 3 * week) return {day, 0, "a day"};
  const Variogram variogram(grid);
  if (variogram.dips(week, std::min(variogram(week - day), variogram(week + day))))
    return {week, day, "a week, as its days differ"};
  return {day, week, "a day"};
}

bool divides_a_day(const Frequency& frequency) {
  return frequency.has_dates() && frequency.length() <= 1 &&
         std::abs(std::remainder(1 / frequency.length(), 1)) < 1e-6;
}

Seasons seasons_by_frequency(const SeriesGrid& grid) {
  const Frequency& frequency = grid.frequency;
  if (!frequency.has_dates()) return seasons_of_numbers(grid);
  if (const int64_t months = frequency.months(); months > 0) {
    if (months >= 12) return {.reason = "years have no season"};
    if (12 % months == 0) return {12 / months, 0, "a year"};
  }
  if (frequency.unit == "week" && 52 % std::llround(frequency.step) == 0)
    return {52 / std::llround(frequency.step), 0, "a year"};
  if (frequency.length() == 1)
    return {frequency.days_in_a_week(), 52 * frequency.days_in_a_week(), "a week"};
  return divides_a_day(frequency) ? seasons_within_days(grid) : season_in_values(grid);
}

}  // namespace

std::optional<Frequency> find_frequency(const SeriesKeys& keys, const SeriesOrder& order) {
  const std::vector<double> distances = distances_of(keys, order);
  if (distances.empty()) return std::nullopt;
  if (!keys.are_days) return frequency_of_numbers(distances);
  Frequency frequency = frequency_of_dates(distances);
  if (divides_a_day(frequency)) find_opening_times(keys, frequency);
  return frequency;
}

Seasons find_seasons(const SeriesGrid& grid) {
  Seasons seasons = seasons_by_frequency(grid);
  const int64_t length = typical_length(grid);
  if (seasons.length > 1 && length <= seasons.length) {
    return {.reason = fmt::format("too few steps to show a season of {}", seasons.length)};
  }
  if (length < seasons.other + seasons.other / 2) seasons.other = 0;
  return seasons;
}

int64_t typical_length(const SeriesGrid& grid) {
  std::vector<int64_t> lengths;
  lengths.reserve(grid.series.size());
  for (const RegularSeries& series : grid.series) lengths.push_back(series.size());
  std::ranges::sort(lengths);
  int64_t before = std::reduce(lengths.begin(), lengths.end()) / 2;
  return *std::ranges::find_if(lengths, [&](int64_t length) { return (before -= length) <= 0; });
}

}  // namespace dagweft
