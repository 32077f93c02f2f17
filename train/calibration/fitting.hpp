#pragma once

#include <dagweft/runtime/calibration/calibration.hpp>

// The statistics of calibration, on plain numbers.

namespace dagweft {

/// Gives the column its mean, median and range. `noise` is the rounding error of the targets.
void fit_targets(ColumnCalibration& column, std::vector<double> targets, double noise);

/// Gives the column its errors, and the spread that they follow.
void fit_errors(ColumnCalibration& column, std::span<const double> predictions,
                std::span<const double> targets, int64_t most_kept);

/// A class's logit is `own / temperature + shift`.
struct ShiftedLogit {
  float own = 0;
  float shift = 0;
};

/// The temperature that gives those labels the least log loss. A row has a logit for each class.
double fit_temperature(std::span<const ShiftedLogit> logits, std::span<const int32_t> labels);

}  // namespace dagweft
