#pragma once

#include <dagweft/backend/onednn/conv_geometry.hpp>
#include <dagweft/backend/onednn/kernels/winograd.hpp>
#include <dagweft/backend/onednn/lowering/plan_builder.hpp>

namespace dagweft::onednn {

/// The least form that holds the filters' taps of each phase of the stride, if there is one.
std::optional<WinogradForm> winograd_form_of(const Geometry& geometry);

/// A convolution of planes or signals with a stride of 1, by some of the taps.
struct TiledPart {
  Tiling from;
  Tiling to;
  Filters filters;
  uint64_t zero_points = 0;    ///< As bits, where absent taps make the transformed filters zero.
  bool has_new_source = true;  ///< Otherwise its source has the tiles of the part before it.
  bool opens = true;           ///< It is the first of those that add up to the same outputs.
  bool closes = true;          ///< It is the last of them.
};

/// A convolution from one stack of images to another, with the output cut into tiles. It has a part
/// for each phase of its stride, and for each tap along the depth of a volume.
struct Tiled {
  Tiling from;
  Tiling to;
  int64_t tiles = 0;  ///< In all images.
  std::vector<TiledPart> parts;
  /// By images, or by tiles if there are too few of those.
  Split split;
  Access access = Access::sliced;  ///< To the images.

  static Tiled forward(const PlanBuilder& plan, const Geometry& geometry,
                       DType of_input = DType::float32);
  /// The gradient of the input is a convolution of the output's gradient by the flipped weights.
  /// Each phase of the stride gives places of its own.
  static Tiled backward(const PlanBuilder& plan, const Geometry& geometry);

  int64_t points() const { return to.form.side() * (to.flat ? 1 : to.form.side()); }
  int64_t outputs_per_tile() const { return to.form.outputs() * (to.flat ? 1 : to.form.outputs()); }
  int64_t filters() const { return from.channels * to.channels; }
  int64_t transformed_weights() const { return std::ssize(parts) * points() * filters(); }
  /// Of the source and the target together.
  int64_t activations() const {
    return tiles / to.tiles_per_image() * (from.image_elements() + to.image_elements());
  }
  /// Whether the weights are small enough to split the work by images. Transformed weights are
  /// several times as large, and each thread then reads all of them and keeps its own copy of their
  /// gradient.
  bool has_light_filters(const PlanBuilder& plan) const {
    return transformed_weights() * plan.threads() <= 2 * activations();
  }
  int64_t tiles_per_row() const { return tiles / split.extent; }
  /// Counted from where the slice's images begin.
  int64_t first_tile(const Slice& slice) const {
    return access == Access::whole ? slice.first * tiles_per_row() : 0;
  }

  PointMatrices matrices(int64_t rows, int64_t columns) const {
    return PointMatrices::of_shape(points(), rows, columns);
  }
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
