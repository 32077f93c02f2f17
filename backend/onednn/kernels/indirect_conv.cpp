#include <dagweft/backend/onednn/kernels/indirect_conv.hpp>

#include <dagweft/backend/onednn/kernels/panel_product.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dagweft/backend/onednn/kernels/indirect_conv.cpp"
#include <hwy/foreach_target.h>

#include <dagweft/backend/onednn/kernels/tile-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace dagweft::onednn::HWY_NAMESPACE {
namespace {

/// The vectors of sums for each place of a tile. Together they take three quarters of the
/// registers.
constexpr int most_vectors = lanes >= 16 ? 4 : 2;

HWY_INLINE const float* source_at(const TiledImage& image, int32_t place, int64_t channels) {
  return place < 0 ? image.zeros : image.source + place * channels;
}

/// Computes `Vectors` vectors of channels, starting where `weights` and `target` point. `last` says
/// how full the last vector is.
template <int Vectors, class Place>
HWY_FLATTEN void convolve_band(const TiledImage& image, const float* weights, int64_t from,
                               int64_t to, float* target, Place last) {
  for (const TapTile& tile : image.tiles) {
    RegisterTile<tile_places, Vectors> sums;
    sums.clear();
    const int32_t* sources = tile.sources;
    for (const int32_t tap : tile.taps) {
      const float* rows[tile_places];
      unrolled<tile_places>([&](int place)
                                HWY_ATTR { rows[place] = source_at(image, *sources++, from); });
      const float* row = weights + tap * from * to;
      for (int64_t channel = 0; channel < from; ++channel, row += to) {
        sums.add_products([&](int place) HWY_ATTR { return splat(rows[place][channel]); },
                          [&](int vector) HWY_ATTR {
                            return vector + 1 < Vectors ? Whole{vector * lanes}.load(row)
                                                        : last.load(row + vector * lanes);
                          });
      }
    }
    sums.for_each([&](Vec sum, int place, int vector) HWY_ATTR {
      float* result = target + tile.targets[place] * to + vector * lanes;
      vector + 1 < Vectors ? Whole{0}.store(sum, result) : last.store(sum, result);
    });
  }
}

/// Computes the channels from `first` on in the widest bands, and what is left in a narrower one.
template <int Vectors>
void convolve_bands(const TiledImage& image, const float* weights, int64_t from, int64_t to,
                    float* target, int64_t first) {
  for (; to - first >= Vectors * lanes; first += Vectors * lanes) {
    convolve_band<Vectors>(image, weights + first, from, to, target + first, Whole{0});
  }
  if (const int64_t last = to - first - (Vectors - 1) * lanes; last > 0) {
    convolve_band<Vectors>(image, weights + first, from, to, target + first,
                           Rest{0, static_cast<size_t>(last)});
  } else if constexpr (Vectors > 1) {
    convolve_bands<Vectors - 1>(image, weights, from, to, target, first);
  }
}

void convolve_all_bands(const TiledImage& image, const float* weights, int64_t from, int64_t to,
                        float* target) {
  convolve_bands<most_vectors>(image, weights, from, to, target, 0);
}

/// Lane indices that move channels within their groups.
class GroupLanes {
 public:
  explicit GroupLanes(int64_t width) : width_(static_cast<int32_t>(width)) {
    HWY_ALIGN int32_t members[lanes];
    for (int32_t lane = 0, member = 0; lane < lanes; ++lane) {
      members[lane] = member;
      if (++member == width_) member = 0;
    }
    member_ = hn::Load(ints, members);
  }

  /// Each lane's place in its group, moved on by `steps`, which is at most the width.
  IntVec member(int64_t steps = 0) const {
    const IntVec moved = member_ + hn::Set(ints, static_cast<int32_t>(steps));
    const IntVec width = hn::Set(ints, width_);
    return hn::IfThenElse(moved < width, moved, moved - width);
  }

  /// The lane of that member of each lane's group. Lanes past the last whole group get any.
  IntVec lane_of(IntVec member) const {
    return hn::And(hn::Iota(ints, 0) - member_ + member, hn::Set(ints, lanes - 1));
  }

 private:
  int32_t width_;
  IntVec member_;
};

HWY_INLINE Vec permuted(Vec x, IntVec sources) {
  return hn::TableLookupLanes(x, hn::IndicesFromVec(floats, sources));
}

/// Calls `body` with the channels of each block, as `sweep` does.
template <class Body>
HWY_INLINE void for_each_block(const NarrowGroups& groups, Body body) {
  const int64_t step = lanes / groups.width * groups.width;
  for (int64_t first = 0; first < groups.channels; first += step) {
    const int64_t count = HWY_MIN(step, groups.channels - first);
    count == lanes ? body(Whole{first}) : body(Rest{first, static_cast<size_t>(count)});
  }
}

/// Cuts a count into runs of `Most`, and what is left into shorter ones. `body` gets the length of
/// each as a type, and its start.
template <int Most, class Body>
HWY_INLINE void in_runs(int64_t count, Body body, int64_t first = 0) {
  for (; first + Most <= count; first += Most) body(hwy::SizeTag<Most>(), first);
  if constexpr (Most > 1) in_runs<Most / 2>(count, body, first);
}

const float** locate_sources(const TiledImage& image, const TapTile& tile, int64_t channels,
                             void* scratch) {
  auto** rows = static_cast<const float**>(scratch);
  for (size_t at = 0; at < tile.taps.size() * tile.targets.size(); ++at) {
    rows[at] = source_at(image, tile.sources[at], channels);
  }
  return rows;
}

void pack_block(const NarrowGroups& groups, bool forward, int64_t block, const float* weights,
                float* packed) {
  const GroupLanes group(groups.width);
  const int64_t step = lanes / groups.width * groups.width;
  const int64_t first = block * step;
  const auto used = static_cast<size_t>(HWY_MIN(step, groups.channels - first));
  for (int64_t turn = 0; turn < groups.width; ++turn) {
    const IntVec input = group.member(forward ? 0 : turn);
    const IntVec filter = group.lane_of(group.member(forward ? turn : 0));
    const IntVec places = input * hn::Set(ints, static_cast<int32_t>(groups.channels)) + filter;
    for (int64_t tap = 0; tap < groups.taps; ++tap) {
      const float* matrix = weights + tap * groups.width * groups.channels + first;
      Whole{(tap * groups.width + turn) * lanes}.store(
          hn::GatherIndexN(floats, matrix, places, used), packed);
    }
  }
}

/// Adds to `results` the sums for `Turns` rotations. `back` undoes each of them.
template <size_t Turns, class Place>
HWY_INLINE void add_turns(hwy::SizeTag<Turns> /*tag*/, const TapTile& tile, const float** rows,
                          const float* weights, int64_t width, const IntVec* back, Place at,
                          Vec* results) {
  RegisterTile<tile_places, Turns> sums;
  sums.clear();
  for (const int32_t tap : tile.taps) {
    sums.add_products([&](int /*place*/) HWY_ATTR { return at.load(*rows++); },
                      [&](int turn)
                          HWY_ATTR { return Whole{(tap * width + turn) * lanes}.load(weights); });
  }
  sums.for_each([&](Vec sum, int place, int turn)
                    HWY_ATTR { results[place] += permuted(sum, back[turn]); });
}

HWY_FLATTEN void convolve_blocks(const NarrowGroups& shape, const TiledImage& image,
                                 const float* packed, const float* bias, float* target,
                                 void* scratch) {
  const NarrowGroups groups = shape;
  const GroupLanes group(groups.width);
  IntVec back[lanes];
  for (int64_t turn = 0; turn < groups.width; ++turn) {
    back[turn] = group.lane_of(group.member(groups.width - turn));
  }
  for (const TapTile& tile : image.tiles) {
    const float** rows = locate_sources(image, tile, groups.channels, scratch);
    const float* weights = packed;
    for_each_block(groups, [&](auto at) HWY_ATTR {
      Vec results[tile_places];
      unrolled<tile_places>([&](int place)
                                HWY_ATTR { results[place] = bias ? at.load(bias) : splat(0); });
      in_runs<most_vectors>(groups.width, [&](auto turns, int64_t turn) HWY_ATTR {
        add_turns(turns, tile, rows, weights + turn * lanes, groups.width, back + turn, at,
                  results);
      });
      unrolled<tile_places>([&](int place) HWY_ATTR {
        at.store(results[place], target + tile.targets[place] * groups.channels);
      });
      weights += groups.taps * groups.width * lanes;
    });
  }
}

/// The operands of some taps' gradients, for some members of the groups.
struct Products {
  const NarrowGroups& groups;
  std::span<const int32_t> places;
  const int32_t* later_places;  ///< As many of the next tile's, whose inputs are fetched meanwhile.
  const int32_t* taps;
  const float** gradients;  ///< [taps, places]
  const float* x;
  const IntVec* spread;  ///< For each member, the indices that copy it to its whole group.
  float* totals;
};

template <size_t Taps, size_t Members, class Place>
HWY_INLINE void add_products(hwy::SizeTag<Taps> /*taps*/, hwy::SizeTag<Members> /*members*/,
                             const Products& in, Place at) {
  const int64_t channels = in.groups.channels;
  RegisterTile<Taps, Members> sums;
  sums.clear();
  for (size_t place = 0; place < in.places.size(); ++place) {
    const Vec x = at.load(in.x + in.places[place] * channels);
    __builtin_prefetch(in.x + in.later_places[place] * channels + at.index, 0, 2);
    sums.add_products(
        [&](int tap) HWY_ATTR { return at.load(in.gradients[tap * in.places.size() + place]); },
        [&](int member) HWY_ATTR { return permuted(x, in.spread[member]); });
  }
  sums.for_each([&](Vec sum, int tap, int member) HWY_ATTR {
    float* total = in.totals + (in.taps[tap] * in.groups.width + member) * channels;
    at.store(at.load(total) + sum, total);
  });
}

HWY_FLATTEN void add_block_products(const NarrowGroups& shape, const TiledImage& image,
                                    const float* x, float* totals, void* scratch) {
  const NarrowGroups groups = shape;
  const GroupLanes group(groups.width);
  IntVec spread[lanes];
  for (int32_t member = 0; member < groups.width; ++member) {
    spread[member] = group.lane_of(hn::Set(ints, member));
  }
  for (const TapTile& tile : image.tiles) {
    const float** rows = locate_sources(image, tile, groups.channels, scratch);
    const bool has_next =
        &tile != &image.tiles.back() && (&tile)[1].targets.size() >= tile.targets.size();
    const int32_t* later_places = (&tile)[has_next ? 1 : 0].targets.data();
    for_each_block(groups, [&](auto at) HWY_ATTR {
      in_runs<most_vectors>(groups.width, [&](auto members, int64_t member) HWY_ATTR {
        in_runs<3>(std::ssize(tile.taps), [&](auto taps, int64_t tap) HWY_ATTR {
          add_products(taps, members,
                       {groups, tile.targets, later_places, &tile.taps[tap],
                        rows + tap * tile.targets.size(), x, spread + member,
                        totals + member * groups.channels},
                       at);
        });
      });
    });
  }
}

}  // namespace
}  // namespace dagweft::onednn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dagweft::onednn {

HWY_EXPORT(convolve_all_bands);
HWY_EXPORT(pack_block);
HWY_EXPORT(convolve_blocks);
HWY_EXPORT(add_block_products);

void convolve_tiles(const TiledImage& image, const float* weights, int64_t from, int64_t to,
                    float* target) {
  HWY_DYNAMIC_DISPATCH(convolve_all_bands)(image, weights, from, to, target);
}

int64_t NarrowGroups::max_width() { return vector_lanes(); }

int64_t NarrowGroups::blocks() const {
  const int64_t step = max_width() / width * width;
  return (channels + step - 1) / step;
}

void pack_groups(const NarrowGroups& groups, bool forward, int64_t block, const float* weights,
                 float* packed) {
  HWY_DYNAMIC_DISPATCH(pack_block)(groups, forward, block, weights, packed);
}

void convolve_groups(const NarrowGroups& groups, const TiledImage& image, const float* packed,
                     const float* bias, float* target, void* scratch) {
  HWY_DYNAMIC_DISPATCH(convolve_blocks)(groups, image, packed, bias, target, scratch);
}

void add_group_products(const NarrowGroups& groups, const TiledImage& image, const float* x,
                        float* totals, void* scratch) {
  HWY_DYNAMIC_DISPATCH(add_block_products)(groups, image, x, totals, scratch);
}

}  // namespace dagweft::onednn
#endif
