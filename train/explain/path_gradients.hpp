#pragma once

#include <dagweft/train/explain/subject.hpp>

namespace dagweft {

/// A point on the straight path from the baseline to a row, and what to differentiate there.
struct PathPoint {
  int64_t row;
  float progress;  ///< 0 at the baseline, and 1 at the row.
  const PredictedQuantity* quantity;
  int64_t explained;
  /// For each feature, gets added how fast it changes the answer at that point.
  double* sums;
};

/// The integrand of integrated gradients, in inference mode.
class PathGradients {
 public:
  explicit PathGradients(const Subject& subject);

  /// False for a model whose gradients cannot be traced back to its features.
  bool is_possible() const { return program_ != nullptr; }
  /// The last of the rows is the baseline.
  void add(const HeldRows& rows, std::span<const PathPoint> points);

 private:
  void collect(std::span<const PathPoint> points) const;

  const Features& features_;
  int64_t batch_size_;
  std::unique_ptr<Program> program_;
};

}  // namespace dagweft
