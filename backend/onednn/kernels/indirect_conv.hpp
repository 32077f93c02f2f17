#pragma once

#include <cstdint>
#include <span>
#include <vector>

// Indirect convolution of channels-last images: a table says which places of the source each place
// of the target sums, so the kernels know nothing of strides, padding or the number of axes.

namespace dagweft::onednn {

/// Some places of the target, which the same taps reach.
struct TapTile {
  std::span<const int32_t> targets;
  std::span<const int32_t> taps;
  /// [taps, targets]: the place in the source, or -1 in its padding.
  const int32_t* sources;
};

/// The convolving kernels keep the sums of this many places in registers, and take no other tiles.
inline constexpr int64_t tile_places = 6;

/// Some tiles of one image.
struct TiledImage {
  std::span<const TapTile> tiles;
  const float* source;
  const float* zeros;  ///< Stands for a place in the padding.
};

/// `weights` are [taps, from, to], which are the channels of the source and of the target.
void convolve_tiles(const TiledImage& image, const float* weights, int64_t from, int64_t to,
                    float* target);

/// A grouped convolution with as many filters as channels, where a group fits in a vector.
///
/// Each lane multiplies its own channel by the weight that leads to the channel `r` places on in
/// its group. The sums for each `r` are rotated into place only once, after all taps.
struct NarrowGroups {
  int64_t channels;
  int64_t width;  ///< The channels in a group.
  int64_t taps;

  /// The widest group that fits.
  static int64_t max_width();
  /// Whole groups that share a vector are a block.
  int64_t blocks() const;
  /// The floats of one block's packed weights.
  int64_t packed_floats() const { return taps * width * max_width(); }
  int64_t scratch_bytes(int64_t places) const {
    return taps * places * static_cast<int64_t>(sizeof(float*));
  }
};

/// Packs one block of weights [taps, width, channels], for the forward pass or the input's
/// gradient.
void pack_groups(const NarrowGroups& groups, bool forward, int64_t block, const float* weights,
                 float* packed);

/// `bias` may be null.
void convolve_groups(const NarrowGroups& groups, const TiledImage& image, const float* packed,
                     const float* bias, float* target, void* scratch);

/// Adds to the weights' gradient. The image is the output's gradient, with the tiles of the
/// input's.
void add_group_products(const NarrowGroups& groups, const TiledImage& image, const float* x,
                        float* totals, void* scratch);

}  // namespace dagweft::onednn
