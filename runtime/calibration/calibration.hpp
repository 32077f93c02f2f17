#pragma once

#include <limits>
#include <map>
#include <optional>
#include <span>
#include <string>

#include <dagweft/runtime/calibration/order_statistics.hpp>
#include <dagweft/support/json.hpp>

// What a run has learnt about reading its weights' outputs. All of it is in the user's units.

namespace dagweft {

/// The level of the intervals that `eval` and the report measure, unless they are told another.
inline constexpr double default_interval = 0.8;

/// Wider targets, such as images, would make a run large for little use.
inline constexpr int64_t most_calibrated_columns = 500;

/// The values that a target can take.
struct TargetRange {
  double lowest = -std::numeric_limits<double>::infinity();
  double highest = std::numeric_limits<double>::infinity();
};

/// The ends that those training targets show to be natural ones: 0 if none is negative or none is
/// positive, 1 for proportions, and an extreme that many share. `noise` is their rounding error.
TargetRange range_of_targets(std::span<const double> targets, double noise = 0);

/// For one column of a regression's target.
struct ColumnCalibration {
  // Of the training rows.
  double mean = 0;
  double median = 0;
  TargetRange range;

  /// Errors grow in proportion to this.
  double spread_at(double prediction) const;
  double offset = 1;
  double power = 0;
  /// The absolute errors on held-out rows, each over its spread. Empty without such rows.
  OrderStatistics errors;
};

struct HeadCalibration {
  /// Those that the loss trained with: one for each class, or a binary loss's `pos_weight`.
  std::vector<double> class_weights;
  std::optional<double> temperature;
  /// In the training rows: of each class, or under a binary loss of yes for each label.
  std::vector<double> shares;
  std::vector<ColumnCalibration> columns;
};

struct Calibration {
  std::map<std::string, HeadCalibration, std::less<>> heads;

  /// An empty one if there is none of that name.
  const HeadCalibration& operator[](std::string_view head) const;
};

/// Carries a version. Every later release reads it.
Json to_json(const Calibration& calibration);
/// Throws an Error if it is damaged, or from a later release.
Calibration calibration_from_json(const Json& json);

}  // namespace dagweft
