#include <dagweft/backend/onednn/kernels/winograd.hpp>

#include <type_traits>
#include <utility>

#include <dagweft/backend/onednn/kernels/stepper.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dagweft/backend/onednn/kernels/winograd.cpp"
#include <hwy/foreach_target.h>

#include <dagweft/backend/onednn/kernels/winograd_lines-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace dagweft::onednn::HWY_NAMESPACE {
namespace {

using namespace winograd;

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
template <int Side>
struct Points : Stepper<float> {
  HWY_INLINE Line<Side> operator()(int /*line*/) {
    return line_of<Side>([&](int) HWY_ATTR { return hn::LoadU(floats, next()); });
  }
  HWY_INLINE void operator()(int /*line*/, const Line<Side>& values) {
    for_each_in(values, [&](int, Vec value) HWY_ATTR { hn::StoreU(value, floats, next()); });
  }
};

/// One tile, which may reach past the edges of its image or its filter.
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
  WinogradForm form;
  int64_t tile;
  int64_t phase = tile % axis.dilation;
  int64_t pitch = form.outputs() * axis.stride;
  int64_t step = axis.dilation * axis.stride;

  HWY_INLINE int64_t start() const { return (tile - phase) * pitch + phase - axis.padding; }

  template <int Side>
  HWY_INLINE uint32_t bits_inside() const {
    uint32_t bits = (1 << Side) - 1;
    for (int64_t place = start(); place < 0 && bits != 0; place += step) bits &= bits - 1;
    uint32_t before_end = (1 << Side) - 1;
    for (int64_t place = start() + (Side - 1) * step; place >= axis.length && before_end != 0;
         place -= step)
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
template <int Side, class Body>
HWY_INLINE void for_each_tile(const Tiling& tiling, const Transformed tiles, Body body) {
  const auto [channels, flat, planes, down, across, form, dtype] = tiling;
  TileCursor column{across, form, tiles.first % across.tiles};
  TileCursor row{down, form, tiles.first / across.tiles % down.tiles};
  int64_t image = tiles.first / across.tiles / down.tiles;
  for (int64_t index = 0; index < tiles.rows; ++image) {
    const int64_t depth = image % planes.tiles - planes.padding;
    const int64_t plane = image / planes.tiles * planes.length + depth;
    const bool is_inside = depth >= 0 && depth < planes.length;
    do {
      const int64_t line = (plane * down.length + row.start()) * across.length;
      const uint32_t rows_inside = is_inside ? row.bits_inside<Side>() : 0;
      do {
        const Tile tile{(line + column.start()) * channels, row.step * across.length * channels,
                        column.step * channels, rows_inside, column.bits_inside<Side>()};
        sweep(tiles.columns, [&](auto at) HWY_ATTR {
          body(at, tile, Points<Side>{{tiles.at(index, at.index), tiles.point_stride}});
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

/// The rows of a tile. Each call loads the next, with zeros for what lies outside, or stores what
/// lies inside. `access` is `load(place)` or `store(value, place)`.
template <int Length, class Element, class Access>
struct TileRows {
  const Tile& tile;
  Stepper<Element> rows;
  Access access;

  HWY_INLINE Line<Length> operator()(int row) {
    Stepper places{rows.next(), tile.column_stride};
    if (!tile.has_row(row)) return line_of<Length>([](int) HWY_ATTR { return splat(0); });
    return line_of<Length>([&](int column) HWY_ATTR {
      Element* place = places.next();
      return HWY_LIKELY(tile.has_column(column)) ? access(place) : splat(0);
    });
  }

  HWY_INLINE void operator()(int row, const Line<Length>& line) {
    Stepper places{rows.next(), tile.column_stride};
    if (!tile.has_row(row)) return;
    for_each_in(line, [&](int column, Vec value) HWY_ATTR {
      Element* place = places.next();
      if (HWY_LIKELY(tile.has_column(column))) access(value, place);
    });
  }
};

template <int Length, class Element, class Access>
HWY_INLINE TileRows<Length, Element, Access> rows_of(const Tile& tile, Element* start,
                                                     Access access) {
  return {tile, {start + tile.corner, tile.row_stride}, access};
}

template <int In, int Side, Line<Side> (*Transform)(const Line<In>&), class Element = float>
HWY_NOINLINE HWY_FLATTEN void transform_images(const Tiling& tiling, const void* images,
                                               Transformed tiles) {
  const bool flat = tiling.flat;
  for_each_tile<Side>(tiling, tiles, [&](auto at, const Tile& tile, Points<Side> points) HWY_ATTR {
    const Element* start = static_cast<const Element*>(images) + std::exchange(at.index, 0);
    const auto load = [&](const Element* pixel) HWY_ATTR { return load_pixel(at, pixel); };
    transform_tile<In, Side, Transform>(flat, rows_of<In>(tile, start, load), points);
  });
}

template <int Side, int Out>
HWY_NOINLINE HWY_FLATTEN void restore_images(const Tiling& tiling, Transformed tiles,
                                             const float* bias, bool rectify, float* images) {
  const bool flat = tiling.flat;
  const Vec floor = splat(rectify ? 0 : -infinity);
  for_each_tile<Side>(tiling, tiles, [&](auto at, const Tile& tile, Points<Side> points) HWY_ATTR {
    const Vec offset = bias ? at.load(bias) : splat(0);
    float* start = images + std::exchange(at.index, 0);
    const auto store = [&](Vec value, float* pixel) HWY_ATTR {
      const Vec sum = value + offset;
      at.store(hn::IfThenZeroElse(sum < floor, sum), pixel);
    };
    transform_tile<Side, Out, sum_powers<Side, Out>>(flat, points,
                                                     rows_of<Out>(tile, start, store));
  });
}

/// Calls `body(at, taps, points)` for each vector of filters.
template <int Side, class Body>
HWY_INLINE void for_each_filter(Filters filters, const PointMatrices matrices, Body body) {
  for (int64_t row = 0; row < matrices.rows; ++row) {
    const Tile taps{filters.first_tap + row * filters.row_stride, filters.down.spacing,
                    filters.across.spacing, filters.down.present, filters.across.present};
    sweep(matrices.columns, [&](auto at) HWY_ATTR {
      body(at, taps, Points<Side>{{matrices.at(row, at.index), matrices.point_stride}});
    });
  }
}

template <int Taps, int Side>
HWY_NOINLINE HWY_FLATTEN void transform_filters(Filters filters, const float* weights,
                                                PointMatrices matrices) {
  // Prefetch, since the hardware prefetcher misses short rows that lie far apart.
  const int64_t ahead = 4 * filters.row_stride;
  for_each_filter<Side>(filters, matrices,
                        [&](auto at, const Tile& taps, Points<Side> points) HWY_ATTR {
                          const auto load = [&](const float* tap) HWY_ATTR {
                            __builtin_prefetch(tap + at.index + ahead, 0, 2);
                            return at.load(tap);
                          };
                          transform_tile<Taps, Side, weight_line<Taps, Side>>(
                              filters.flat, rows_of<Taps>(taps, weights, load), points);
                        });
}

template <int Side, int Taps>
HWY_NOINLINE HWY_FLATTEN void restore_filters(Filters filters, PointMatrices matrices,
                                              float* gradient, bool adds) {
  for_each_filter<Side>(
      filters, matrices, [&](auto at, const Tile& taps, Points<Side> points) HWY_ATTR {
        const auto store = [&](Vec value, float* tap)
                               HWY_ATTR { at.store(adds ? value + at.load(tap) : value, tap); };
        transform_tile<Side, Taps, weight_grad_line<Side, Taps>>(
            filters.flat, points, rows_of<Taps>(taps, gradient, store));
      });
}

template <int Taps>
struct FixedForm {
  static constexpr int taps = Taps;
  static constexpr int outputs = WinogradForm{Taps}.outputs();
  static constexpr int side = WinogradForm{Taps}.side();
};

template <class Body>
HWY_INLINE void with_form(WinogradForm form, Body body) {
  if (form.taps == 2) body(FixedForm<2>());
  if (form.taps == 3) body(FixedForm<3>());
  if (form.taps == 5) body(FixedForm<5>());
}

void inputs(const Tiling& tiling, const void* images, Transformed tiles) {
  if (tiling.dtype == DType::bfloat16)
    return transform_images<6, 6, input_line<6>, hwy::bfloat16_t>(tiling, images, tiles);
  if (tiling.form.side() == 6) return transform_images<6, 6, input_line<6>>(tiling, images, tiles);
  transform_images<5, 5, input_line<5>>(tiling, images, tiles);
}

void gradients(const Tiling& tiling, const void* images, Transformed tiles) {
  with_form(tiling.form, [&]<class Form>(Form) HWY_ATTR {
    transform_images<Form::outputs, Form::side, evaluate<Form::outputs, Form::side>>(tiling, images,
                                                                                     tiles);
  });
}

void outputs(const Tiling& tiling, Transformed tiles, const float* bias, bool rectify,
             float* images) {
  with_form(tiling.form, [&]<class Form>(Form) HWY_ATTR {
    restore_images<Form::side, Form::outputs>(tiling, tiles, bias, rectify, images);
  });
}

void filters_forth(Filters filters, const float* weights, PointMatrices matrices) {
  with_form(filters.form, [&]<class Form>(Form) HWY_ATTR {
    transform_filters<Form::taps, Form::side>(filters, weights, matrices);
  });
}

void filters_back(Filters filters, PointMatrices matrices, float* gradient, bool adds) {
  with_form(filters.form, [&]<class Form>(Form) HWY_ATTR {
    restore_filters<Form::side, Form::taps>(filters, matrices, gradient, adds);
  });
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

void transform_inputs(const Tiling& tiling, const void* images, Transformed tiles) {
  HWY_DYNAMIC_DISPATCH(inputs)(tiling, images, tiles);
}

void restore_outputs(const Tiling& tiling, Transformed tiles, const float* bias, bool rectify,
                     float* images) {
  HWY_DYNAMIC_DISPATCH(outputs)(tiling, tiles, bias, rectify, images);
}

void transform_gradients(const Tiling& tiling, const void* images, Transformed tiles) {
  HWY_DYNAMIC_DISPATCH(gradients)(tiling, images, tiles);
}

void transform_weights(Filters filters, const float* weights, PointMatrices matrices) {
  HWY_DYNAMIC_DISPATCH(filters_forth)(filters, weights, matrices);
}

void restore_weight_grad(Filters filters, PointMatrices matrices, float* gradient, bool adds) {
  HWY_DYNAMIC_DISPATCH(filters_back)(filters, matrices, gradient, adds);
}

}  // namespace dagweft::onednn
#endif
