#pragma once

#include <cmath>
#include <vector>

#include <dagweft/support/json.hpp>

namespace dagweft {

/// A trial's best cost so far, after each epoch. Lower is better.
class LearningCurve {
 public:
  struct Point {
    double share;  ///< Of the trial's own planned length, so that unlike lengths compare.
    double cost;
  };

  LearningCurve() = default;
  explicit LearningCurve(std::vector<Point> points) : points_(std::move(points)) {}

  const std::vector<Point>& points() const { return points_; }
  /// Adds the epoch's figure `metric`. `train` is the trial's checked settings.
  void add(const Object& record, const std::string& metric, const Object& train);
  /// Infinite before its first epoch has ended.
  double cost_at(double share) const;

 private:
  std::vector<Point> points_;
};

/// The figure as a cost, and a cost as the figure again.
double signed_as_cost(double value, std::string_view metric);

/// The median stopping rule: a trial is stopped once it is behind most of the completed ones at the
/// same point. It is spared while it could still win, since low rates and annealed ones gain late.
class MedianRule {
 public:
  /// `cost` is of the weights that the trial kept, which without early stopping are not its best.
  void add_completed(LearningCurve curve, double cost);

  /// Whether to stop a trial whose curve has come so far.
  bool stops(const LearningCurve& trial) const;

 private:
  std::vector<LearningCurve> completed_;
  double best_ = INFINITY;
};

}  // namespace dagweft
