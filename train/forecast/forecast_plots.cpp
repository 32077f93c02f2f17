#include <dagweft/train/forecast/forecast_plots.hpp>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <ranges>

#include <fmt/ranges.h>

#include <dagweft/train/forecast/forecast_figures.hpp>

namespace dagweft {
namespace {

constexpr int64_t most_plotted_series = 6;
/// A short horizon is shown for several forecasts in a row.
constexpr int64_t fewest_plotted_forecasts = 8;

/// The samples that a series' plot shows, oldest first.
using PlottedWindows = std::vector<int64_t>;

double usual_size(const RegularSeries& series) {
  double total = 0;
  double count = 0;
  for (const double value : series.values) {
    total += std::isnan(value) ? 0 : std::abs(value);
    count += !std::isnan(value);
  }
  return total / count;
}

/// The latest windows that do not overlap, of series from the largest to the smallest.
std::vector<PlottedWindows> choose_windows(const Dataset& data) {
  const SeriesGrid& grid = *data.grid();
  const auto window_of = [&](int64_t sample) { return grid.window(data.row(sample)); };
  std::map<const RegularSeries*, PlottedWindows> by_series;
  for (int64_t sample = data.size() - 1; sample >= 0; --sample) {
    PlottedWindows& own = by_series[&window_of(sample).series];
    const bool has_room = std::ssize(own) * grid.horizon < fewest_plotted_forecasts;
    const auto ends_before = [&](int64_t later) {
      return window_of(sample).origin + grid.horizon <= window_of(later).origin;
    };
    const bool is_whole = window_of(sample).known == grid.horizon;
    // The last windows of a training split are cut short.
    if (!own.empty() && window_of(own[0]).known < grid.horizon) own.clear();
    if (own.empty() || (has_room && is_whole && ends_before(own[0])))
      own.insert(own.begin(), sample);
  }
  std::multimap<double, PlottedWindows, std::greater<>> by_size;
  for (auto& [series, windows] : by_series)
    by_size.emplace(usual_size(*series), std::move(windows));
  const int64_t count = std::min(most_plotted_series, std::ssize(by_size));
  std::vector<PlottedWindows> chosen;
  for (int64_t index = 0; index < count; ++index) {
    const int64_t rank = index * (std::ssize(by_size) - 1) / std::max<int64_t>(count - 1, 1);
    chosen.push_back(std::next(by_size.begin(), rank)->second);
  }
  return chosen;
}

/// To the digits that a plot needs; null for NaN.
Json plotted(double value) {
  if (!std::isfinite(value)) return {};
  const std::string text = fmt::format("{:.7g}", value);
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

/// Lists with an item for each step that is shown.
class SeriesPlot {
 public:
  SeriesPlot(const SeriesGrid& grid, const ForecastWindow& first, const ForecastWindow& last)
      : grid_(grid), series_(first.series), origin_(first.origin), end_(last.origin + last.known) {
    const int64_t span = end_ - origin_;
    const int64_t history = std::max(3 * span, std::min(2 * grid.season, 8 * span));
    begin_ = std::max<int64_t>(origin_ - history, 0);
    for (const char* key : {"forecast", "lower", "upper", "naive"})
      lists_[key].resize(end_ - begin_);
  }

  void add(const ForecastWindow& window, std::span<const StepForecast> steps,
           const ForecastIntervals& intervals) {
    for (int64_t step = 0; step < window.known; ++step) {
      const int64_t place = window.origin + step;
      const auto [value, lower, upper] = intervals(steps[step]);
      lists_["forecast"][place - begin_] = plotted(value);
      lists_["naive"][place - begin_] =
          plotted(series_.seasonal_naive(window.origin, place, grid_.season));
      if (!intervals.exist()) continue;
      lists_["lower"][place - begin_] = plotted(lower);
      lists_["upper"][place - begin_] = plotted(upper);
    }
  }

  Json json() const {
    Json::List times;
    Json::List values;
    for (int64_t place = begin_; place < end_; ++place) {
      times.emplace_back(grid_.time_text(series_.time_at(place)));
      values.push_back(plotted(series_.at(place)));
    }
    Object plot = {{"name", fmt::to_string(fmt::join(series_.name, ", "))},
                   {"origin", origin_ - begin_},
                   {"times", std::move(times)},
                   {"values", std::move(values)}};
    for (const auto& [key, list] : lists_) plot.set(key, list);
    return plot;
  }

 private:
  const SeriesGrid& grid_;
  const RegularSeries& series_;
  int64_t begin_;
  int64_t origin_;
  int64_t end_;
  std::map<std::string, Json::List> lists_;
};

Json::List series_plots(const ModelOnData& part) {
  const SeriesGrid& grid = *part.data.grid();
  const ForecastIntervals intervals(part.model, grid, std::nullopt);
  const auto window_of = [&](int64_t sample) { return grid.window(part.data.row(sample)); };
  std::vector<SeriesPlot> plots;
  std::map<int64_t, size_t> plot_of_sample;
  for (const PlottedWindows& samples : choose_windows(part.data)) {
    for (const int64_t sample : samples) plot_of_sample[sample] = plots.size();
    plots.emplace_back(grid, window_of(samples.front()), window_of(samples.back()));
  }
  const auto add = [&](int64_t sample, const ForecastWindow& window,
                       std::span<const StepForecast> steps) {
    if (plot_of_sample.contains(sample))
      plots[plot_of_sample[sample]].add(window, steps, intervals);
  };
  Forecaster(part.model).forecast(part.data, add);
  Json::List lists;
  for (const SeriesPlot& plot : plots) lists.push_back(plot.json());
  return lists;
}

}  // namespace

Json assess_forecasts(std::span<const ModelOnData> parts) {
  const SeriesGrid& grid = *parts[0].data.grid();
  return Object{{"target", grid.value_column.name},
                {"time", grid.time_column},
                {"group", grid.group_columns},
                {"series_count", std::ssize(grid.series)},
                {"horizon", grid.horizon},
                {"figures", measure_forecasts(parts, std::nullopt)},
                {"series", series_plots(parts.back())}};
}

}  // namespace dagweft
