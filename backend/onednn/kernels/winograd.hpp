#pragma once

#include <cstdint>

// The transforms of Winograd's F(4x4, 3x3). A 4x4 tile of outputs follows from a 6x6 tile of inputs
// by 36 multiplications for each pair of channels, where a direct convolution takes 144. Those are
// 36 matmuls, one for each point of the transformed tile. A signal's tiles are flat: F(4, 3) takes
// 6 multiplications for 12.

namespace dagweft::onednn {

inline constexpr int64_t winograd_tile = 4;
inline constexpr int64_t winograd_side = 6;

/// Under dilation, a tile's places lie that far apart, and that many tiles interleave.
struct TileAxis {
  int64_t length = 1;
  int64_t tiles = 1;
  int64_t padding = 0;  ///< The first tile starts this far outside the image.
  int64_t dilation = 1;
};

/// Channels-last images, and the grid of tiles over each.
struct Tiling {
  int64_t channels;
  bool flat;
  TileAxis down;
  TileAxis across;
};

/// A range of tiles, numbered across all images, as one matrix [count, width] for each point of the
/// transform.
struct Transformed {
  float* data;
  int64_t first;
  int64_t count;
  int64_t width;  ///< The channels that it holds, from the one that the images' address points to.
  int64_t spacing;  ///< From one point's matrix to the next.
};

void transform_inputs(const Tiling& tiling, const float* images, Transformed tiles);
/// `bias` may be null.
void restore_outputs(const Tiling& tiling, Transformed tiles, const float* bias, float* images);
/// The transpose of `restore_outputs`.
void transform_gradients(const Tiling& tiling, const float* images, Transformed tiles);

/// A block of the matrices of weights [taps, from, to], and of their dense transforms.
struct Filters {
  bool flat;
  int64_t rows;
  int64_t columns;
  int64_t row_stride;  ///< In the weights.
  int64_t tap_spacing;
  int64_t point_spacing;
};

void transform_weights(Filters filters, bool flipped, const float* weights, float* transformed);
/// The transpose of `transform_weights`.
void restore_weight_grad(Filters filters, const float* transformed, float* gradient);

}  // namespace dagweft::onednn
