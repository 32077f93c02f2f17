#pragma once

#include <dagweft/backend/onednn/conv_geometry.hpp>
#include <dagweft/backend/onednn/kernels/winograd.hpp>
#include <dagweft/backend/onednn/lowering/plan_builder.hpp>

namespace dagweft::onednn {

/// A convolution from one stack of images to another, with the output cut into tiles. That of a
/// volume is a sum of convolutions of planes, one for each tap along its depth.
struct Tiled {
  Tiling from;
  Tiling to;
  int64_t tiles = 0;  ///< In all images.
  int64_t depth_taps = 1;
  /// By images, or by tiles if there are too few of those.
  Split split;
  Access access = Access::sliced;  ///< To the images.
  bool flipped = false;            ///< It takes the taps in reverse.

  static Tiled forward(const PlanBuilder& plan, const Geometry& geometry,
                       DType of_input = DType::float32);
  /// The gradient of the input is a convolution of the output's gradient by the flipped weights.
  static Tiled backward(const PlanBuilder& plan, const Geometry& geometry);

  int64_t points() const { return to.flat ? winograd_side : winograd_side * winograd_side; }
  int64_t outputs_per_tile() const {
    return to.flat ? winograd_tile : winograd_tile * winograd_tile;
  }
  int64_t filters() const { return from.channels * to.channels; }
  int64_t tiles_per_row() const { return tiles / split.extent; }
  /// Counted from where the slice's images begin.
  int64_t first_tile(const Slice& slice) const {
    return access == Access::whole ? slice.first * tiles_per_row() : 0;
  }

  PointMatrices matrices(int64_t rows, int64_t columns) const {
    return PointMatrices::of_shape(points(), rows, columns);
  }
  /// The tiles of the source that meet that tap along the depth.
  Tiling from_at(int64_t depth_tap) const;
  /// The weights [taps, from, to] of that tap along the depth.
  Filters filters_at(int64_t depth_tap) const;
};

inline constexpr const char* winograd_implementation = "winograd";

/// The operands of a forward convolution, or of the one that gives the input's gradient.
struct Convolving {
  BufferView source;
  BufferView weight;  ///< [taps, from, to] in memory.
  BufferView target;
  std::optional<BufferView> bias;
  bool relu = false;
};

}  // namespace dagweft::onednn
