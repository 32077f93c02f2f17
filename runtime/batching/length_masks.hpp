#pragma once

#include <dagweft/data/dataset.hpp>
#include <dagweft/ir/expr.hpp>
#include <dagweft/ir/model/network.hpp>

namespace dagweft {

/// Whether a length follows from any of those dimensions.
bool depends_on_any(const Dim& dim, const DimensionNames& dimensions);

/// Tells a graph's real elements from its padding, by the lengths that a dataset feeds.
class LengthMasks {
 public:
  LengthMasks(Graph& graph, const DimensionNames& dimensions)
      : graph_(graph), dimensions_(dimensions) {}

  const DimensionNames& dimensions() const { return dimensions_; }
  /// A bool that broadcasts to the shape. It knows axes such as `time` and `time - 1` beside
  /// `batch`, and `batch * time`; it is empty if there is none of those.
  Expr of(const Shape& shape);
  /// `x` with that value in its padding.
  Expr filled(Expr x, double value);

 private:
  Expr along(const Shape& shape, size_t axis, const std::string& dimension);
  /// Whether the model flattens [time, batch], and not [batch, time].
  bool merges_time_first() const;
  Expr lengths(const std::string& dimension, const Dim& batch);

  Graph& graph_;
  const DimensionNames& dimensions_;
  std::map<std::string, Expr> lengths_;
};

/// Gives the network a loss in which padding has no part: sums over the batch leave it out, and
/// means divide by the count of real elements. The masks must be of its graph. Its parts keep the
/// values that they had, so heads must be found before.
void mask_loss(Network& network, LengthMasks& masks);

}  // namespace dagweft
