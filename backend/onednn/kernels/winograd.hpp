#pragma once

#include <cstdint>

#include <dagweft/backend/onednn/kernels/winograd_products.hpp>
#include <dagweft/ir/types.hpp>

// The transforms of Winograd's F(4x4, 3x3). A 4x4 tile of outputs follows from a 6x6 tile of inputs
// by 36 multiplications for each pair of channels, where a direct convolution takes 144. Those are
// 36 matmuls, one for each point of the transformed tile. A signal's tiles are flat: F(4, 3) takes
// 6 multiplications for 12. F(4, 2) and F(2, 5) do the same for other lengths of filters.

namespace dagweft::onednn {

/// F(outputs, taps) along each tiled axis.
struct WinogradForm {
  int taps = 3;  ///< 2, 3 or 5.

  constexpr int outputs() const { return taps == 5 ? 2 : 4; }
  constexpr int side() const { return outputs() + taps - 1; }
};

/// Under dilation, a tile's places lie that far apart, and that many tiles interleave. Under a
/// stride they also lie apart, but the places between them belong to no tile.
struct TileAxis {
  int64_t length = 1;
  int64_t tiles = 1;
  int64_t padding = 0;  ///< The first tile starts this far outside the image.
  int64_t dilation = 1;
  int64_t stride = 1;

  bool operator==(const TileAxis& other) const = default;
};

/// Channels-last images, and the grid of tiles over each.
struct Tiling {
  int64_t channels;
  bool flat;
  TileAxis planes;  ///< Of a volume. Each plane is an image, so a tile is one place deep.
  TileAxis down;
  TileAxis across;
  WinogradForm form;
  DType dtype = DType::float32;  ///< Only `transform_inputs` takes bfloat16, and only for 3 taps.

  int64_t image_elements() const { return planes.length * down.length * across.length * channels; }
  int64_t tiles_per_image() const { return planes.tiles * down.tiles * across.tiles; }
};

/// A range of tiles, numbered across all images. Each is a row, and the columns are the channels
/// from the one that the images' address points to.
struct Transformed : PointMatrices {
  int64_t first;
};

void transform_inputs(const Tiling& tiling, const void* images, Transformed tiles);
/// Adds `bias` unless it is null, and then perhaps applies relu.
void restore_outputs(const Tiling& tiling, Transformed tiles, const float* bias, bool rectify,
                     float* images);
/// The transpose of `restore_outputs`.
void transform_gradients(const Tiling& tiling, const void* images, Transformed tiles);

struct TapAxis {
  int64_t spacing = 0;   ///< Negative for flipped filters.
  uint32_t present = 1;  ///< As bits. The form's other taps count as zeros.
};

/// Where the matrices of weights [taps, from, to] lie.
struct Filters {
  WinogradForm form;
  bool flat;
  int64_t first_tap = 0;  ///< Its offset in the weights.
  int64_t row_stride;
  TapAxis down;
  TapAxis across;
};

/// Transforms as many rows and columns of the weights as `matrices` has.
void transform_weights(Filters filters, const float* weights, PointMatrices matrices);
/// The transpose of `transform_weights`. It may add to the gradient.
void restore_weight_grad(Filters filters, PointMatrices matrices, float* gradient,
                         bool adds = false);

}  // namespace dagweft::onednn
