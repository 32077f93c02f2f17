#pragma once

#include <dagweft/train/explain/path_gradients.hpp>

namespace dagweft {

/// Why one quantity of one sample differs from the baseline's.
struct Attribution {
  int64_t sample = 0;
  const PredictedQuantity* quantity = nullptr;
  int64_t explained = 0;
  double prediction = 0;  ///< NaN for a sample that cannot be predicted, and so are its values.
  double baseline = 0;
  std::vector<double> values;  ///< By feature. They add up to `prediction - baseline`.
  /// What the gradients left unexplained. It has been shared among the values, by their sizes.
  double residual = 0;
  /// The gradients missed too much, so the values come from changing one feature at a time.
  bool is_by_differences = false;
};

/// Integrated gradients (Sundararajan, Taly and Yan, 2017), from a typical row.
class Attributor {
 public:
  /// The share of a row's absolute attributions that its residual may reach.
  static constexpr double tolerance = 0.01;

  Attributor(Subject& subject, Json baseline);

  /// Hands over each quantity of each sample, in order.
  void attribute(const Dataset& data, const std::function<void(const Attribution&)>& consume);

 private:
  std::vector<Attribution> start(const HeldRows& rows, const std::vector<OutputRows>& outputs);
  /// Returns those that it could not settle.
  std::vector<Attribution*> integrate(const HeldRows& rows, std::vector<Attribution*> open);
  void take_differences(const HeldRows& rows, Attribution& attribution);

  Subject& subject_;
  Json baseline_;
  PathGradients gradients_;
  std::vector<std::vector<double>> baseline_answers_;  ///< By quantity.
};

}  // namespace dagweft
