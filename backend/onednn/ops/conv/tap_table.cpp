#include <dagweft/backend/onednn/ops/conv/tap_table.hpp>

#include <algorithm>
#include <map>

namespace dagweft::onednn {
namespace {

/// The taps that reach a place of the target, and the place in the source that each reads.
struct Reach {
  int64_t phase = 0;
  std::vector<int32_t> taps;
  std::vector<int32_t> sources;
};

/// Extends what reaches a place of the earlier axes by its `position` along one more.
void extend(const Geometry& geometry, bool forward, int64_t axis, int64_t position,
            const Reach& outer, Reach& reach) {
  const int64_t stride = geometry.stride[axis];
  const int64_t taps = geometry.weight[axis + 2].size;
  const int64_t length = (forward ? geometry.input : geometry.output)[axis + 2].size;
  reach.phase = forward ? 0 : outer.phase * stride + position % stride;
  reach.taps.clear();
  reach.sources.clear();
  for (size_t at = 0; at < outer.taps.size(); ++at) {
    for (int64_t tap = 0; tap < taps; ++tap) {
      const int64_t shift = tap * geometry.dilation[axis] - geometry.padding[axis];
      if (!forward && (position - shift) % stride != 0) continue;
      const int64_t source = forward ? position * stride + shift : (position - shift) / stride;
      const bool is_inside = outer.sources[at] >= 0 && source >= 0 && source < length;
      reach.taps.push_back(static_cast<int32_t>(outer.taps[at] * taps + tap));
      reach.sources.push_back(
          static_cast<int32_t>(is_inside ? outer.sources[at] * length + source : -1));
    }
  }
}

/// Visits the places of the target in order.
void for_each_reach(const Geometry& geometry, bool forward, int64_t axis, const Reach& outer,
                    const auto& visit) {
  if (axis + 2 == geometry.rank()) return visit(outer);
  Reach reach;
  const int64_t length = (forward ? geometry.output : geometry.input)[axis + 2].size;
  for (int64_t position = 0; position < length; ++position) {
    extend(geometry, forward, axis, position, outer, reach);
    for_each_reach(geometry, forward, axis + 1, reach, visit);
  }
}

/// The places of one phase that wait for their tile to fill.
struct OpenTile {
  std::vector<int32_t> targets;
  std::vector<int32_t> taps;
  std::vector<int32_t> sources;  ///< [targets, taps]

  /// Appends that many targets, then the taps that read more than padding, and then their sources.
  /// Returns the number of those taps.
  size_t close(size_t count, std::vector<int32_t>& entries) {
    const auto among_own = [&](size_t place) { return std::min(place, targets.size() - 1); };
    for (size_t place = 0; place < count; ++place) entries.push_back(targets[among_own(place)]);
    std::vector<int32_t> kept;
    for (size_t tap = 0; tap < taps.size(); ++tap) {
      for (size_t place = 0; place < count; ++place) {
        kept.push_back(sources[among_own(place) * taps.size() + tap]);
      }
      if (std::ranges::max(std::span(kept).last(count)) < 0) {
        kept.resize(kept.size() - count);
      } else {
        entries.push_back(taps[tap]);
      }
    }
    entries.insert(entries.end(), kept.begin(), kept.end());
    targets.clear();
    sources.clear();
    return kept.size() / count;
  }
};

}  // namespace

TapTable::TapTable(const Geometry& geometry, bool forward, int64_t size) {
  std::map<int64_t, OpenTile> open;
  std::vector<std::pair<size_t, size_t>> counts;
  const auto close = [&](OpenTile& tile) {
    const size_t places = size == tile_places ? size : tile.targets.size();
    counts.emplace_back(places, tile.close(places, entries_));
  };
  int32_t place = 0;
  for_each_reach(geometry, forward, 0, {0, {0}, {0}}, [&](const Reach& reach) {
    OpenTile& tile = open[reach.phase];
    tile.taps = reach.taps;
    tile.targets.push_back(place++);
    tile.sources.insert(tile.sources.end(), reach.sources.begin(), reach.sources.end());
    if (std::ssize(tile.targets) == size) close(tile);
  });
  for (auto& [phase, tile] : open) {
    if (!tile.targets.empty()) close(tile);
  }

  entries_.shrink_to_fit();
  const int32_t* entry = entries_.data();
  for (const auto& [places, taps] : counts) {
    tiles_.push_back({{entry, places}, {entry + places, taps}, entry + places + taps});
    entry += places + taps + taps * places;
  }
}

}  // namespace dagweft::onednn
