#pragma once

#include <cstdint>
#include <optional>

namespace dagweft {

/// What to predict besides the model's outputs.
struct PredictOptions {
  /// Adds `OUTPUT.lower` and `OUTPUT.upper` for each regression, between which this share of the
  /// true values lie.
  std::optional<double> interval = {};
  /// Adds `OUTPUT.class` for each output with classes: the index of the class that is chosen, under
  /// the loss's class weights or `train.threshold`.
  bool classes = false;
  /// Of the draws of `rand` and its kin.
  uint64_t seed = 0;
  /// Leaves out the outputs that need data.
  bool only_drawn = false;

  bool operator==(const PredictOptions&) const = default;
};

}  // namespace dagweft
