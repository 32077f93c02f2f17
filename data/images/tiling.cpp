#include <dagweft/data/images/tiling.hpp>

#include <algorithm>
#include <cmath>

namespace dagweft {

Tiling::Axis::Axis(int64_t pixels, double tile_extent)
    : length(pixels),
      extent(tile_extent),
      // Rounding must not ask for a further tile.
      count(std::llround(std::ceil(static_cast<double>(pixels) / tile_extent - 1e-9))) {}

double Tiling::Axis::share(int64_t tile) const {
  return count == 1 ? 0.5 : static_cast<double>(tile) / static_cast<double>(count - 1);
}

std::vector<Tiling::Axis::Tap> Tiling::Axis::taps(int64_t scores) const {
  const double room = static_cast<double>(length) - extent;
  const auto last = static_cast<double>(scores - 1);
  std::vector<Tap> all;
  int64_t tile = 0;
  for (int64_t pixel = 0; pixel < length; ++pixel) {
    const double centre = static_cast<double>(pixel) + 0.5;
    while (tile + 1 < count && 2 * centre > (share(tile) + share(tile + 1)) * room + extent) ++tile;
    const double within = (centre - share(tile) * room) / extent;
    const double place = std::clamp(within * (last + 1) - 0.5, 0.0, last);
    const auto first = static_cast<int64_t>(place);
    all.push_back({tile, first, std::min(first + 1, scores - 1),
                   static_cast<float>(place - std::floor(place))});
  }
  return all;
}

Tiling::Tiling(int64_t height, int64_t width, const Region& tile)
    : rows_(height, tile.height), columns_(width, tile.width) {}

TilePlace Tiling::placement(int64_t tile) const {
  return {rows_.share(tile / columns_.count), columns_.share(tile % columns_.count)};
}

Mask Tiling::stitch(std::span<const Scores> tiles) const {
  const int64_t classes = tiles[0].classes;
  const int64_t row_size = tiles[0].width * classes;
  const std::vector<Axis::Tap> across = columns_.taps(tiles[0].width);
  const auto mixed = [](float first, float second, float weight) {
    return first + (second - first) * weight;
  };
  Mask mask{rows_.length, columns_.length};
  mask.values.reserve(mask.height * mask.width);
  std::vector<float> lines(columns_.count * row_size);
  for (const Axis::Tap& row : rows_.taps(tiles[0].height)) {
    for (int64_t column = 0; column < columns_.count; ++column) {
      const float* const scores = tiles[row.tile * columns_.count + column].values.data();
      for (int64_t at = 0; at < row_size; ++at) {
        lines[column * row_size + at] = mixed(scores[row.first * row_size + at],
                                              scores[row.second * row_size + at], row.weight);
      }
    }
    for (const Axis::Tap& tap : across) {
      const float* const line = &lines[tap.tile * row_size];
      uint16_t best = 0;
      float highest = -INFINITY;
      for (int64_t label = 0; label < classes; ++label) {
        const float score = mixed(line[tap.first * classes + label],
                                  line[tap.second * classes + label], tap.weight);
        best = score > highest ? label : best;
        highest = std::max(highest, score);
      }
      mask.values.push_back(best);
    }
  }
  return mask;
}

}  // namespace dagweft
