#pragma once

#include <dagweft/runtime/calibration/calibration.hpp>

namespace dagweft {

/// A regression's prediction intervals at one level, in the target's units.
class Intervals {
 public:
  struct Bounds {
    double lower;
    double upper;
  };

  /// Throws an Error unless the head has that many columns, with held-out errors for that level.
  Intervals(const HeadCalibration& head, int64_t columns, double level);
  /// At the level that is asked for, as above. Without one, at the default level if the head has
  /// enough held-out errors.
  static std::optional<Intervals> if_any(const HeadCalibration& head, int64_t columns,
                                         std::optional<double> level);

  double level() const { return level_; }
  int64_t columns() const { return std::ssize(columns_); }
  /// NaN for a prediction that is NaN.
  Bounds around(double prediction, int64_t column) const;

 private:
  double level_;
  std::vector<ColumnCalibration> columns_;
  std::vector<double> quantiles_;  ///< Of each column's errors.
};

}  // namespace dagweft
