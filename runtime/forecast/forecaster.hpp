#pragma once

#include <dagweft/data/forecast/series_grid.hpp>
#include <dagweft/runtime/predict/predictor.hpp>

namespace dagweft {

/// Whether the model has `data.window.every`.
bool is_forecaster(const Network& network);

/// One future step of one series.
struct StepForecast {
  double value;
  double lower;
  double upper;

  /// How far an outcome lies from the value, where 1 is at the bound on its side.
  double score(double actual) const;
};

/// The name under which a run's calibration has a forecaster's scores.
inline constexpr std::string_view forecast_head = "forecast";

/// Moves a forecaster's bounds so that they cover a share of its held-out values.
class ForecastIntervals {
 public:
  /// At the level that is asked for, or else at the default. Where the run is not calibrated, the
  /// model's own bounds stand for the default, and another level is an Error.
  ForecastIntervals(const LoadedModel& loaded, const SeriesGrid& grid, std::optional<double> level);

  /// False if there are neither scores nor bounds to go by.
  bool exist() const { return exist_; }
  double level() const { return level_; }
  StepForecast operator()(const StepForecast& step) const;

 private:
  bool exist_;
  double level_;
  double factor_ = 1;
  double lowest_ = -std::numeric_limits<double>::infinity();
};

/// Forecasts the windows of a dataset. The model's first output is the forecast, and two more may
/// be its lower and upper bound. Without those, the bounds are 1 from the value.
class Forecaster {
 public:
  /// Throws an Error unless the outputs are such.
  explicit Forecaster(LoadedModel& loaded);

  bool has_bounds() const { return predictor_.predictions().size() == 3; }

  ProgramCache& programs() { return predictor_.programs(); }

  using Visit = std::function<void(int64_t sample, const ForecastWindow& window,
                                   std::span<const StepForecast> steps)>;
  /// In the order of the samples.
  void forecast(const Dataset& data, const Visit& visit);

 private:
  Predictor predictor_;
};

}  // namespace dagweft
