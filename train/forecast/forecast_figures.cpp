#include <dagweft/train/forecast/forecast_figures.hpp>

#include <cmath>

namespace dagweft {
namespace {

/// What the scores are multiplied by, since few held-out values give an unsure factor.
double allowance_for(double values, int64_t horizon, double factor) {
  // The model's own bounds were fitted to all training windows, and count as this many values.
  constexpr double worth_of_own_bounds = 30;
  const double shrinkage = std::pow(factor, -worth_of_own_bounds / (values + worth_of_own_bounds));
  // A factor that is too small loses more coverage than one too large gains. The errors within one
  // window go together, so it is the separate windows that count.
  return shrinkage * (1 + 0.25 / std::sqrt(values / static_cast<double>(horizon)));
}

}  // namespace

HeadCalibration calibrate_forecaster(const Dataset& training,
                                     std::span<const ModelOnData> held_out) {
  std::vector<double> scores;
  double values = 0;
  bool has_bounds = false;
  for (const ModelOnData& part : held_out) {
    Forecaster forecaster(part.model);
    has_bounds = forecaster.has_bounds();
    // Windows overlap, and a value is evidence only once.
    std::pair<const RegularSeries*, int64_t> counted;
    forecaster.forecast(part.data, [&](int64_t /*sample*/, const ForecastWindow& window,
                                       std::span<const StepForecast> steps) {
      for (int64_t step = 0; step < std::ssize(steps); ++step) {
        if (std::isnan(window.actual(step))) continue;
        scores.push_back(steps[step].score(window.actual(step)));
        const std::pair place(&window.series, window.origin + step);
        values += place > counted;
        counted = std::max(counted, place);
      }
    });
  }
  ColumnCalibration column{.errors = OrderStatistics(std::move(scores))};
  if (!training.grid()->has_negatives) column.range.lowest = 0;
  const double factor = has_bounds && reaches_level(column.errors, default_interval)
                            ? conformal_quantile(column.errors, default_interval)
                            : 0;
  if (factor > 0) {
    const double allowance = allowance_for(values, training.grid()->horizon, factor);
    for (double& score : column.errors.kept) score *= allowance;
  }
  return {.columns = {std::move(column)}};
}

void ForecastErrors::Sums::add(double error) {
  absolute += std::abs(error);
  squared += error * error;
}

Object ForecastErrors::Sums::means(double count) const {
  return {{"mae", absolute / count}, {"rmse", std::sqrt(squared / count)}};
}

void ForecastErrors::add(const ForecastWindow& window, std::span<const StepForecast> steps,
                         int64_t season, const ForecastIntervals& intervals) {
  season_ = season;
  if (intervals.exist()) level_ = intervals.level();
  for (int64_t step = 0; step < std::ssize(steps); ++step) {
    const double actual = window.actual(step);
    if (std::isnan(actual)) continue;
    const auto [value, lower, upper] = intervals(steps[step]);
    ++steps_;
    model_.add(value - actual);
    naive_.add(window.series.seasonal_naive(window.origin, window.origin + step, season) - actual);
    covered_ += lower <= actual && actual <= upper;
    widths_ += upper - lower;
  }
}

Object ForecastErrors::figures() const {
  const auto count = static_cast<double>(steps_);
  Object figures = model_.means(count);
  if (level_) {
    figures.set("interval", *level_);
    figures.set("coverage", covered_ / count);
    figures.set("width", widths_ / count);
  }
  figures.set("steps", steps_);
  figures.set("season", season_);
  figures.set("baseline", naive_.means(count));
  return figures;
}

Object measure_forecasts(std::span<const ModelOnData> parts, std::optional<double> level) {
  ForecastErrors errors;
  for (const auto& [model, data] : parts) {
    const SeriesGrid& grid = *data.grid();
    const ForecastIntervals intervals(model, grid, level);
    Forecaster(model).forecast(data, [&](int64_t /*sample*/, const ForecastWindow& window,
                                         std::span<const StepForecast> steps) {
      errors.add(window, steps, grid.season, intervals);
    });
  }
  return errors.figures();
}

}  // namespace dagweft
