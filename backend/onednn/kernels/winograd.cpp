#include <dagweft/backend/onednn/kernels/winograd.hpp>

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

template <int In, int Out, Line<Out> (*Transform)(const Line<In>&), class Load, class Store>
HWY_INLINE void transform_row(int row, Load load, Store store) {
  Line<In> line;
  HWY_UNROLL(6)
  for (int column = 0; column < In; ++column) line.at[column] = load(row, column);
  const Line<Out> result = Transform(line);
  HWY_UNROLL(6)
  for (int column = 0; column < Out; ++column) store(row, column, result.at[column]);
}

/// Applies a transform down the columns of a tile, unless it is flat, and then along its rows.
template <int In, int Out, Line<Out> (*Transform)(const Line<In>&), class Load, class Store>
HWY_INLINE void transform_tile(bool flat, Load load, Store store) {
  if (flat) return transform_row<In, Out, Transform>(0, load, store);
  Line<Out> columns[In];
  HWY_UNROLL(6)
  for (int column = 0; column < In; ++column) {
    Line<In> line;
    HWY_UNROLL(6)
    for (int row = 0; row < In; ++row) line.at[row] = load(row, column);
    columns[column] = Transform(line);
  }
  const auto halfway = [&](int row, int column) HWY_ATTR { return columns[column].at[row]; };
  HWY_UNROLL(6)
  for (int row = 0; row < Out; ++row) transform_row<In, Out, Transform>(row, halfway, store);
}

/// One tile, which may reach past the edges of its image.
struct Tile {
  int64_t corner;  ///< Its offset in the images.
  int64_t row_stride;
  int64_t column_stride;
  uint32_t rows_inside;  ///< As bits.
  uint32_t columns_inside;
  float* points;
  int64_t spacing;

  HWY_INLINE bool is_inside(int row, int column) const {
    return (rows_inside >> row & columns_inside >> column & 1) != 0;
  }
  HWY_INLINE int64_t pixel(int row, int column) const {
    return corner + row * row_stride + column * column_stride;
  }
  HWY_INLINE float* point(int row, int column) const {
    return points + (row * 6 + column) * spacing;
  }
};

/// Steps through the tiles of an axis without dividing, since a division costs as much as a small
/// tile.
struct TileCursor {
  TileAxis axis;
  int64_t tile;
  int64_t phase = tile % axis.dilation;

  HWY_INLINE int64_t start() const { return (tile - phase) * winograd_tile + phase - axis.padding; }

  HWY_INLINE uint32_t bits_inside() const {
    if (start() >= 0 && start() + (winograd_side - 1) * axis.dilation < axis.length) return ~0U;
    uint32_t bits = 0;
    HWY_UNROLL(6)
    for (int place = 0; place < winograd_side; ++place) {
      const auto index = static_cast<uint64_t>(start() + place * axis.dilation);
      bits |= static_cast<uint32_t>(index < static_cast<uint64_t>(axis.length)) << place;
    }
    return bits;
  }

  /// True if it has come round to the first tile.
  HWY_INLINE bool advance() {
    if (++phase == axis.dilation) phase = 0;
    if (++tile == axis.tiles) tile = 0;
    return tile == 0;
  }
};

template <class Body>
HWY_INLINE void for_each_tile(const Tiling& tiling, Transformed tiles, Body body) {
  const auto [channels, flat, down, across] = tiling;
  TileCursor column{across, tiles.first % across.tiles};
  TileCursor row{down, tiles.first / across.tiles % down.tiles};
  int64_t image = tiles.first / across.tiles / down.tiles;
  uint32_t rows_inside = row.bits_inside();
  for (int64_t index = 0; index < tiles.count; ++index) {
    const Tile tile{
        ((image * down.length + row.start()) * across.length + column.start()) * channels,
        down.dilation * across.length * channels,
        across.dilation * channels,
        rows_inside,
        column.bits_inside(),
        tiles.data + index * tiles.width,
        tiles.spacing};
    sweep(tiles.width, [&](auto at) HWY_ATTR { body(at, tile); });
    if (!column.advance()) continue;
    image += row.advance();
    rows_inside = row.bits_inside();
  }
}

template <int In, Line<6> (*Transform)(const Line<In>&)>
HWY_INLINE void transform_images(const Tiling& tiling, const float* images, Transformed tiles) {
  for_each_tile(tiling, tiles, [&](auto at, const Tile& tile) HWY_ATTR {
    transform_tile<In, 6, Transform>(
        tiling.flat,
        [&](int row, int column) HWY_ATTR {
          return tile.is_inside(row, column) ? at.load(images + tile.pixel(row, column)) : splat(0);
        },
        [&](int row, int column, Vec value) HWY_ATTR { at.store(value, tile.point(row, column)); });
  });
}

HWY_FLATTEN void inputs(const Tiling& tiling, const float* images, Transformed tiles) {
  transform_images<6, input_line>(tiling, images, tiles);
}

HWY_FLATTEN void gradients(const Tiling& tiling, const float* images, Transformed tiles) {
  transform_images<4, gradient_line>(tiling, images, tiles);
}

HWY_FLATTEN void outputs(const Tiling& tiling, Transformed tiles, const float* bias,
                         float* images) {
  for_each_tile(tiling, tiles, [&](auto at, const Tile& tile) HWY_ATTR {
    const Vec offset = bias ? at.load(bias) : splat(0);
    transform_tile<6, 4, output_line>(
        tiling.flat, [&](int row, int column) HWY_ATTR { return at.load(tile.point(row, column)); },
        [&](int row, int column, Vec value) HWY_ATTR {
          if (tile.is_inside(row, column))
            at.store(value + offset, images + tile.pixel(row, column));
        });
  });
}

/// Matrices of one shape, such as a block of the weights at each tap.
template <class Float>
struct MatrixStack {
  Float* data;
  int64_t row_stride;
  int64_t spacing;
};

template <int In, int Out, Line<Out> (*Transform)(const Line<In>&)>
HWY_INLINE void transform_filters(Filters filters, MatrixStack<const float> from,
                                  MatrixStack<float> to) {
  // Prefetch, since the hardware prefetcher misses short rows that lie far apart.
  const int64_t ahead = 4 * from.row_stride;
  for (int64_t done = 0; done < filters.rows; ++done) {
    sweep(filters.columns, [&](auto at) HWY_ATTR {
      transform_tile<In, Out, Transform>(
          filters.flat,
          [&](int row, int column) HWY_ATTR {
            const float* source = from.data + (row * In + column) * from.spacing;
            if constexpr (In < Out) __builtin_prefetch(source + at.index + ahead, 0, 2);
            return at.load(source);
          },
          [&](int row, int column, Vec value)
              HWY_ATTR { at.store(value, to.data + (row * Out + column) * to.spacing); });
    });
    from.data += from.row_stride;
    to.data += to.row_stride;
  }
}

HWY_FLATTEN void filters_forth(Filters filters, bool flipped, const float* taps,
                               float* transformed) {
  const int64_t step = filters.tap_spacing;
  transform_filters<3, 6, weight_line>(filters,
                                       {flipped ? taps + (filters.flat ? 2 : 8) * step : taps,
                                        filters.row_stride, flipped ? -step : step},
                                       {transformed, filters.columns, filters.point_spacing});
}

HWY_FLATTEN void filters_back(Filters filters, const float* transformed, float* gradient) {
  transform_filters<6, 3, weight_grad_line>(filters,
                                            {transformed, filters.columns, filters.point_spacing},
                                            {gradient, filters.row_stride, filters.tap_spacing});
}

}  // namespace
}  // namespace dagweft::onednn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dagweft::onednn {

HWY_EXPORT(inputs);
HWY_EXPORT(outputs);
HWY_EXPORT(gradients);
HWY_EXPORT(filters_forth);
HWY_EXPORT(filters_back);

void transform_inputs(const Tiling& tiling, const float* images, Transformed tiles) {
  HWY_DYNAMIC_DISPATCH(inputs)(tiling, images, tiles);
}

void restore_outputs(const Tiling& tiling, Transformed tiles, const float* bias, float* images) {
  HWY_DYNAMIC_DISPATCH(outputs)(tiling, tiles, bias, images);
}

void transform_gradients(const Tiling& tiling, const float* images, Transformed tiles) {
  HWY_DYNAMIC_DISPATCH(gradients)(tiling, images, tiles);
}

void transform_weights(Filters filters, bool flipped, const float* weights, float* transformed) {
  HWY_DYNAMIC_DISPATCH(filters_forth)(filters, flipped, weights, transformed);
}

void restore_weight_grad(Filters filters, const float* transformed, float* gradient) {
  HWY_DYNAMIC_DISPATCH(filters_back)(filters, transformed, gradient);
}

}  // namespace dagweft::onednn
#endif
