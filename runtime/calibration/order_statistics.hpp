#pragma once

#include <cstdint>
#include <vector>

namespace dagweft {

/// A sorted sample, in bounded room. A small one is kept whole. Of a large one it keeps the values
/// at some ranks, which lie closest together in the tails.
struct OrderStatistics {
  OrderStatistics() = default;
  /// Leaves out values that are not finite.
  explicit OrderStatistics(std::vector<double> sample, int64_t most_kept = 200);

  /// The value that `rank` others are below, interpolated if it was not kept.
  double at(int64_t rank) const;

  int64_t count = 0;
  std::vector<double> kept;
};

/// Split conformal prediction: a new score is at most this, with a chance of at least `level`.
/// Throws an Error if the level is no share, or if there are too few scores for it.
double conformal_quantile(const OrderStatistics& scores, double level);
/// Whether there are enough scores for that.
bool reaches_level(const OrderStatistics& scores, double level);

}  // namespace dagweft
