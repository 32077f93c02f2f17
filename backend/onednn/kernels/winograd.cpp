#include <dagweft/backend/onednn/kernels/winograd.hpp>

#include <type_traits>
#include <utility>

#include <dagweft/backend/onednn/kernels/stepper.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dagweft/backend/onednn/kernels/winograd.cpp"
#include <hwy/foreach_target.h>

#include <dagweft/backend/onednn/kernels/vector-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace dagweft::onednn::HWY_NAMESPACE {
namespace {

// The polynomials are evaluated at 0, a, -a, b, -b and infinity. With these two the rounding error
// is a few times smaller than with the textbook's 1 and 2.
constexpr float a = 0.625F;
constexpr float b = 1.5F;
constexpr float a2 = a * a;
constexpr float b2 = b * b;
// Lagrange's denominators.
constexpr float over_zero = 1 / (a2 * b2);
constexpr float over_a = 1 / (2 * a2 * (a2 - b2));
constexpr float over_b = 1 / (2 * b2 * (b2 - a2));

template <int Length>
struct Line {
  Vec at[Length];
};

HWY_INLINE Vec times_plus(Vec x, float factor, Vec y) { return hn::MulAdd(x, splat(factor), y); }

HWY_INLINE Line<6> input_line(const Line<6>& line) {
  const auto& d = line.at;
  const Vec even_a = times_plus(d[2], -b2, d[4]);
  const Vec odd_a = times_plus(d[1], -b2, d[3]);
  const Vec even_b = times_plus(d[2], -a2, d[4]);
  const Vec odd_b = times_plus(d[1], -a2, d[3]);
  return {{times_plus(d[0], a2 * b2, times_plus(d[2], -(a2 + b2), d[4])),
           times_plus(odd_a, a, even_a), times_plus(odd_a, -a, even_a),
           times_plus(odd_b, b, even_b), times_plus(odd_b, -b, even_b),
           times_plus(d[1], a2 * b2, times_plus(d[3], -(a2 + b2), d[5]))}};
}

HWY_INLINE Line<4> output_line(const Line<6>& line) {
  const auto& m = line.at;
  const Vec even_a = m[1] + m[2];
  const Vec odd_a = m[1] - m[2];
  const Vec even_b = m[3] + m[4];
  const Vec odd_b = m[3] - m[4];
  return {{m[0] + even_a + even_b, times_plus(odd_a, a, odd_b * splat(b)),
           times_plus(even_a, a2, even_b * splat(b2)),
           times_plus(odd_a, a2 * a, times_plus(odd_b, b2 * b, m[5]))}};
}

HWY_INLINE Line<6> gradient_line(const Line<4>& line) {
  const auto& g = line.at;
  const Vec even_a = times_plus(g[2], a2, g[0]);
  const Vec odd_a = times_plus(g[3], a2, g[1]);
  const Vec even_b = times_plus(g[2], b2, g[0]);
  const Vec odd_b = times_plus(g[3], b2, g[1]);
  return {{g[0], times_plus(odd_a, a, even_a), times_plus(odd_a, -a, even_a),
           times_plus(odd_b, b, even_b), times_plus(odd_b, -b, even_b), g[3]}};
}

HWY_INLINE Line<6> weight_line(const Line<3>& line) {
  const auto& w = line.at;
  const Vec even_a = times_plus(w[2], a2, w[0]) * splat(over_a);
  const Vec even_b = times_plus(w[2], b2, w[0]) * splat(over_b);
  return {{w[0] * splat(over_zero), times_plus(w[1], a * over_a, even_a),
           times_plus(w[1], -a * over_a, even_a), times_plus(w[1], b * over_b, even_b),
           times_plus(w[1], -b * over_b, even_b), w[2]}};
}

HWY_INLINE Line<3> weight_grad_line(const Line<6>& line) {
  const auto& u = line.at;
  const Vec even_a = (u[1] + u[2]) * splat(over_a);
  const Vec even_b = (u[3] + u[4]) * splat(over_b);
  return {{times_plus(u[0], over_zero, even_a + even_b),
           times_plus(u[1] - u[2], a * over_a, (u[3] - u[4]) * splat(b * over_b)),
           times_plus(even_a, a2, times_plus(even_b, b2, u[5]))}};
}

template <int Length, class Make>
HWY_INLINE Line<Length> line_of(Make make) {
  Line<Length> line;
  HWY_UNROLL(6)
  for (int index = 0; index < Length; ++index) line.at[index] = make(index);
  return line;
}

template <int Length, class Use>
HWY_INLINE void for_each_in(const Line<Length>& line, Use use) {
  HWY_UNROLL(6)
  for (int index = 0; index < Length; ++index) use(index, line.at[index]);
}

/// Transforms each line that `load` gives, and then across those lines, unless the tile is flat. So
/// `store` gets the columns of a tile that was loaded by rows, and the reverse.
template <int In, int Out, Line<Out> (*Transform)(const Line<In>&), class Load, class Store>
HWY_INLINE void transform_tile(bool flat, Load load, Store store) {
  if (flat) return store(0, Transform(load(0)));
  Line<Out> halfway[In];
  HWY_UNROLL(6)
  for (int line = 0; line < In; ++line) halfway[line] = Transform(load(line));
  HWY_UNROLL(6)
  for (int line = 0; line < Out; ++line)
    store(line,
          Transform(line_of<In>([&](int index) HWY_ATTR { return halfway[index].at[line]; })));
}

/// The points of a transformed tile. Each call loads or stores the next line of them.
struct Points : Stepper<float> {
  HWY_INLINE Line<6> operator()(int /*line*/) {
    return line_of<6>([&](int) HWY_ATTR { return hn::LoadU(floats, next()); });
  }
  HWY_INLINE void operator()(int /*line*/, const Line<6>& values) {
    for_each_in(values, [&](int, Vec value) HWY_ATTR { hn::StoreU(value, floats, next()); });
  }
};

/// One tile, which may reach past the edges of its image.
struct Tile {
  int64_t corner;  ///< Its offset in the images.
  int64_t row_stride;
  int64_t column_stride;
  uint32_t rows_inside;  ///< As bits.
  uint32_t columns_inside;

  HWY_INLINE bool has_row(int row) const { return (rows_inside >> row & 1) != 0; }
  HWY_INLINE bool has_column(int column) const { return (columns_inside >> column & 1) != 0; }
};

/// Steps through the tiles of an axis without dividing, since a division costs as much as a small
/// tile.
struct TileCursor {
  TileAxis axis;
  int64_t tile;
  int64_t phase = tile % axis.dilation;

  HWY_INLINE int64_t start() const { return (tile - phase) * winograd_tile + phase - axis.padding; }

  HWY_INLINE uint32_t bits_inside() const {
    uint32_t bits = (1 << winograd_side) - 1;
    for (int64_t place = start(); place < 0 && bits != 0; place += axis.dilation) bits &= bits - 1;
    uint32_t before_end = (1 << winograd_side) - 1;
    for (int64_t place = start() + (winograd_side - 1) * axis.dilation;
         place >= axis.length && before_end != 0; place -= axis.dilation)
      before_end >>= 1;
    return bits & before_end;
  }

  /// True if it has come round to the first tile.
  HWY_INLINE bool advance() {
    if (++phase == axis.dilation) phase = 0;
    if (++tile == axis.tiles) tile = 0;
    return tile == 0;
  }
};

/// Calls `body(at, tile, points)` for each vector of channels of each tile.
template <class Body>
HWY_INLINE void for_each_tile(const Tiling& tiling, const Transformed tiles, Body body) {
  const auto [channels, flat, planes, down, across, dtype] = tiling;
  TileCursor column{across, tiles.first % across.tiles};
  TileCursor row{down, tiles.first / across.tiles % down.tiles};
  int64_t image = tiles.first / across.tiles / down.tiles;
  for (int64_t index = 0; index < tiles.rows; ++image) {
    const int64_t depth = image % planes.tiles - planes.padding;
    const int64_t plane = image / planes.tiles * planes.length + depth;
    const bool is_inside = depth >= 0 && depth < planes.length;
    do {
      const int64_t line = (plane * down.length + row.start()) * across.length;
      const uint32_t rows_inside = is_inside ? row.bits_inside() : 0;
      do {
        const Tile tile{(line + column.start()) * channels,
                        down.dilation * across.length * channels, across.dilation * channels,
                        rows_inside, column.bits_inside()};
        sweep(tiles.columns, [&](auto at) HWY_ATTR {
          body(at, tile, Points{{tiles.at(index, at.index), tiles.point_stride}});
        });
        if (++index == tiles.rows) return;
      } while (!column.advance());
    } while (!row.advance());
  }
}

template <class Place>
HWY_INLINE Vec load_pixel(Place at, const float* pixel) {
  return at.load(pixel);
}

template <class Place>
HWY_INLINE Vec load_pixel(Place at, const hwy::bfloat16_t* pixel) {
  const hn::Rebind<hwy::bfloat16_t, hn::DFromV<Vec>> halves;
  return hn::PromoteTo(floats, std::is_same_v<Place, Whole> ? hn::LoadU(halves, pixel)
                                                            : hn::LoadN(halves, pixel, at.count));
}

template <int In, Line<6> (*Transform)(const Line<In>&), class Element>
HWY_INLINE void transform_images(const Tiling& tiling, const Element* images, Transformed tiles) {
  const bool flat = tiling.flat;
  for_each_tile(tiling, tiles, [&](auto at, const Tile& tile, Points points) HWY_ATTR {
    Stepper rows{images + tile.corner + std::exchange(at.index, 0), tile.row_stride};
    const auto load = [&](int row) HWY_ATTR {
      Stepper pixels{rows.next(), tile.column_stride};
      if (!tile.has_row(row)) return line_of<In>([](int) HWY_ATTR { return splat(0); });
      return line_of<In>([&](int column) HWY_ATTR {
        const Element* pixel = pixels.next();
        return HWY_LIKELY(tile.has_column(column)) ? load_pixel(at, pixel) : splat(0);
      });
    };
    transform_tile<In, 6, Transform>(flat, load, points);
  });
}

HWY_FLATTEN void inputs(const Tiling& tiling, const float* images, Transformed tiles) {
  transform_images<6, input_line>(tiling, images, tiles);
}

HWY_FLATTEN void bf16_inputs(const Tiling& tiling, const void* images, Transformed tiles) {
  transform_images<6, input_line>(tiling, static_cast<const hwy::bfloat16_t*>(images), tiles);
}

HWY_FLATTEN void gradients(const Tiling& tiling, const float* images, Transformed tiles) {
  transform_images<4, gradient_line>(tiling, images, tiles);
}

HWY_FLATTEN void outputs(const Tiling& tiling, Transformed tiles, const float* bias, bool rectify,
                         float* images) {
  const bool flat = tiling.flat;
  const Vec floor = splat(rectify ? 0 : -infinity);
  for_each_tile(tiling, tiles, [&](auto at, const Tile& tile, Points points) HWY_ATTR {
    const Vec offset = bias ? at.load(bias) : splat(0);
    Stepper rows{images + tile.corner + std::exchange(at.index, 0), tile.row_stride};
    const auto store = [&](int row, const Line<4>& line) HWY_ATTR {
      Stepper pixels{rows.next(), tile.column_stride};
      if (!tile.has_row(row)) return;
      for_each_in(line, [&](int column, Vec value) HWY_ATTR {
        float* pixel = pixels.next();
        const Vec sum = value + offset;
        if (HWY_LIKELY(tile.has_column(column)))
          at.store(hn::IfThenZeroElse(sum < floor, sum), pixel);
      });
    };
    transform_tile<6, 4, output_line>(flat, points, store);
  });
}

/// Calls `body(at, offset of the first tap, points)` for each vector of filters.
template <class Body>
HWY_INLINE void for_each_filter(Filters filters, const PointMatrices matrices, Body body) {
  for (int64_t row = 0; row < matrices.rows; ++row) {
    sweep(matrices.columns, [&](auto at) HWY_ATTR {
      body(at, filters.first_tap + row * filters.row_stride,
           Points{{matrices.at(row, at.index), matrices.point_stride}});
    });
  }
}

HWY_FLATTEN void filters_forth(Filters filters, const float* weights, PointMatrices matrices) {
  // Prefetch, since the hardware prefetcher misses short rows that lie far apart.
  const int64_t ahead = 4 * filters.row_stride;
  for_each_filter(filters, matrices, [&](auto at, int64_t offset, Points points) HWY_ATTR {
    Stepper taps{weights + offset, filters.tap_spacing};
    const auto load = [&](int /*row*/) HWY_ATTR {
      return line_of<3>([&](int) HWY_ATTR {
        const float* tap = taps.next();
        __builtin_prefetch(tap + at.index + ahead, 0, 2);
        return at.load(tap);
      });
    };
    transform_tile<3, 6, weight_line>(filters.flat, load, points);
  });
}

HWY_FLATTEN void filters_back(Filters filters, PointMatrices matrices, float* gradient) {
  for_each_filter(filters, matrices, [&](auto at, int64_t offset, Points points) HWY_ATTR {
    Stepper taps{gradient + offset, filters.tap_spacing};
    const auto store = [&](int /*row*/, const Line<3>& line) HWY_ATTR {
      for_each_in(line, [&](int, Vec value) HWY_ATTR { at.store(value, taps.next()); });
    };
    transform_tile<6, 3, weight_grad_line>(filters.flat, points, store);
  });
}

}  // namespace
}  // namespace dagweft::onednn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dagweft::onednn {

HWY_EXPORT(inputs);
HWY_EXPORT(bf16_inputs);
HWY_EXPORT(outputs);
HWY_EXPORT(gradients);
HWY_EXPORT(filters_forth);
HWY_EXPORT(filters_back);

void transform_inputs(const Tiling& tiling, const void* images, Transformed tiles) {
  if (tiling.dtype == DType::bfloat16)
    return HWY_DYNAMIC_DISPATCH(bf16_inputs)(tiling, images, tiles);
  HWY_DYNAMIC_DISPATCH(inputs)(tiling, static_cast<const float*>(images), tiles);
}

void restore_outputs(const Tiling& tiling, Transformed tiles, const float* bias, bool rectify,
                     float* images) {
  HWY_DYNAMIC_DISPATCH(outputs)(tiling, tiles, bias, rectify, images);
}

void transform_gradients(const Tiling& tiling, const void* images, Transformed tiles) {
  HWY_DYNAMIC_DISPATCH(gradients)(tiling, static_cast<const float*>(images), tiles);
}

void transform_weights(Filters filters, const float* weights, PointMatrices matrices) {
  HWY_DYNAMIC_DISPATCH(filters_forth)(filters, weights, matrices);
}

void restore_weight_grad(Filters filters, PointMatrices matrices, float* gradient) {
  HWY_DYNAMIC_DISPATCH(filters_back)(filters, matrices, gradient);
}

}  // namespace dagweft::onednn
#endif
