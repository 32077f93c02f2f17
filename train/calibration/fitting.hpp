#pragma once

#include <dagweft/runtime/calibration/calibration.hpp>

// The statistics of calibration, on plain numbers.

namespace dagweft {

/// Gives the column its mean, median and range. `noise` is the rounding error of the targets.
void fit_targets(ColumnCalibration& column, std::vector<double> targets, double noise);

/// Gives the column its errors, and the spread that they follow.
void fit_errors(ColumnCalibration& column, std::span<const double> predictions,
                std::span<const double> targets, int64_t most_kept);

/// The divisor of the logits that gives those labels the least log loss. A row has `classes`
/// logits.
double fit_temperature(std::span<const float> logits, std::span<const int32_t> labels,
                       int64_t classes);

}  // namespace dagweft
