#pragma once

#include <span>

#include <dagweft/data/images/masks.hpp>

// An input that crops sees only a part of an image. To segment all of it, the model is shown
// several such parts, and their results are put together.

namespace dagweft {

/// Where a part lies in the room that its image leaves it: from 0 at the top or the left, to 1.
struct TilePlace {
  double down = 0.5;
  double across = 0.5;
};

/// The fewest tiles of one size that cover an image, evenly spaced, in row-major order.
class Tiling {
 public:
  /// Only the size of `tile` counts.
  Tiling(int64_t height, int64_t width, const Region& tile);

  int64_t size() const { return rows_.count * columns_.count; }
  TilePlace placement(int64_t tile) const;

  /// A model's scores for one tile, as [height, width, classes].
  struct Scores {
    int64_t height;
    int64_t width;
    int64_t classes;
    std::vector<float> values;
  };

  /// The likeliest class of each of the image's pixels, by the tile whose centre is nearest. Scores
  /// are interpolated bilinearly, as by PyTorch's `interpolate`.
  Mask stitch(std::span<const Scores> tiles) const;

 private:
  struct Axis {
    Axis(int64_t pixels, double tile_extent);

    /// Two neighbouring scores of a tile, and the weight of the second.
    struct Tap {
      int64_t tile;
      int64_t first;
      int64_t second;
      float weight;
    };

    double share(int64_t tile) const;
    /// For each pixel, where a tile has that many scores along the axis.
    std::vector<Tap> taps(int64_t scores) const;

    int64_t length;
    double extent;
    int64_t count;
  };

  Axis rows_;
  Axis columns_;
};

}  // namespace dagweft
