#pragma once

#include <dagweft/runtime/calibration/calibration.hpp>
#include <dagweft/runtime/forecast/forecaster.hpp>
#include <dagweft/train/metrics/observation.hpp>

// A forecaster is measured on each future step that has a value, in the target's own units.

namespace dagweft {

/// The scores of the held-out steps, for `ForecastIntervals`. `training` is any training split.
HeadCalibration calibrate_forecaster(const Dataset& training,
                                     std::span<const ModelOnData> held_out);

/// Sums the errors of forecasts, and those of the seasonal naive forecast of the same steps.
class ForecastErrors {
 public:
  void add(const ForecastWindow& window, std::span<const StepForecast> steps, int64_t season,
           const ForecastIntervals& intervals);
  /// As `eval` gives them.
  Object figures() const;

 private:
  struct Sums {
    double absolute = 0;
    double squared = 0;

    void add(double error);
    Object means(double count) const;
  };

  int64_t steps_ = 0;
  int64_t season_ = 1;
  Sums model_;
  Sums naive_;
  std::optional<double> level_;
  double covered_ = 0;
  double widths_ = 0;
};

Object measure_forecasts(std::span<const ModelOnData> parts, std::optional<double> level);

}  // namespace dagweft
