#pragma once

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

  bool operator==(const PredictOptions&) const = default;
};

}  // namespace dagweft
