#include <dagweft/backend/onednn/kernels/panel_product.hpp>

#include <algorithm>
#include <array>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dagweft/backend/onednn/kernels/panel_product.cpp"
#include <hwy/foreach_target.h>

#include <dagweft/backend/onednn/kernels/tile-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace dagweft::onednn::HWY_NAMESPACE {
namespace {

// A tile of sums takes three quarters of the registers.
constexpr int widest_tile = lanes >= 16 ? 4 : 2;
constexpr int tallest_tile(int vectors) { return lanes >= 16 && vectors < 4 ? 8 : 6; }

template <Factor Kind>
struct AddProduct {
  HWY_INLINE Vec operator()(Vec a, Vec b, Vec sum) const {
#if HWY_TARGET == HWY_AVX3
    if constexpr (Kind == Factor::bf16_pair) {
      // Highway has this instruction only in a further target, which every kernel would be built
      // for.
      asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
      return sum;
    }
#endif
    return hn::MulAdd(a, b, sum);
  }
};

/// How far a product has got with its prefetching. After the list's end it asks for one line over
/// and over, which is quicker than a test in the inner loop.
struct Lookahead {
  Lines now;
  const Lines* next;

  HWY_INLINE void move_on() {
    now = next && next->count > 0 ? *next++ : Lines{now.first - now.stride, 0, INT64_MAX};
  }
};

template <Factor Kind, int Height, int Vectors>
HWY_FLATTEN void multiply_tile(const PanelProduct& p, int64_t top, int64_t column,
                               Lookahead& lookahead) {
  RegisterTile<Height, Vectors, AddProduct<Kind>> tile;
  tile.clear();

  const int64_t vector_stride = Kind == Factor::vector ? p.b.vector_stride : lanes;
  const float* a = p.a.first + top * p.a.row_stride;
  const float* b = p.b.first + column / lanes * vector_stride;
  Lookahead ahead = lookahead;
  for (int64_t left = p.depth; left > 0;) {
    if (ahead.now.count == 0) ahead.move_on();
    int64_t steps = std::min(left, ahead.now.count);
    left -= steps;
    ahead.now.count -= steps;
    do {
      tile.add_products(
          [&](int row) HWY_ATTR {
            const float* factor = a + row * p.a.row_stride;
            return Kind == Factor::vector ? hn::LoadU(floats, factor) : splat(*factor);
          },
          [&](int vector) HWY_ATTR { return hn::LoadU(floats, b + vector * vector_stride); });
      a += p.a.depth_stride;
      b += p.b.depth_stride;
      if constexpr (Kind != Factor::vector) __builtin_prefetch(ahead.now.first, 0, 2);
      ahead.now.first += ahead.now.stride;
    } while (--steps > 0);
  }
  lookahead = ahead;

  const int64_t row_stride = p.c.row_stride;
  float* c = p.c.first + top * row_stride + column;
  const auto last = static_cast<size_t>(HWY_MIN(p.columns - column - (Vectors - 1) * lanes, lanes));
  if (p.accumulate) {
    tile.for_each([&](Vec& sum, int row, int vector) HWY_ATTR {
      const float* old = c + row * row_stride + vector * lanes;
      sum += vector + 1 < Vectors ? hn::LoadU(floats, old) : hn::LoadN(floats, old, last);
    });
  }
  tile.for_each([&](Vec& sum, int /*row*/, int vector) HWY_ATTR {
    if (vector + 1 < Vectors) return hn::StoreU(sum, floats, c + vector * lanes);
    // Before AVX-512, a masked store is slow.
    lanes < 16 && last >= lanes ? hn::StoreU(sum, floats, c + vector * lanes)
                                : hn::StoreN(sum, floats, c + vector * lanes, last);
    c += row_stride;
  });
}

/// The next part of what is `left`. The last two parts are made alike, since a small tile is slow.
HWY_INLINE int64_t next_part(int64_t left, int64_t most) {
  return left >= 2 * most ? most : left > most ? (left + 1) / 2 : left;
}

template <Factor Kind, int Vectors>
void multiply_columns(const PanelProduct& p, int64_t column, Lookahead& ahead) {
  static constexpr auto tiles = []<int... Less>(std::integer_sequence<int, Less...>) {
    return std::array{&multiply_tile<Kind, Less + 1, Vectors>...};
  }(std::make_integer_sequence<int, tallest_tile(Vectors)>());
  for (int64_t top = 0, height = 0; top < p.rows; top += height) {
    height = next_part(p.rows - top, tallest_tile(Vectors));
    tiles[height - 1](p, top, column, ahead);
  }
}

template <Factor Kind>
void multiply_all(const PanelProduct& p) {
  static constexpr auto panels = []<int... Less>(std::integer_sequence<int, Less...>) {
    return std::array{&multiply_columns<Kind, Less + 1>...};
  }(std::make_integer_sequence<int, widest_tile>());
  Lookahead ahead{{p.b.first, 0, 0}, p.ahead};
  for (int64_t column = 0, vectors = 0; column < p.columns; column += vectors * lanes) {
    vectors = next_part((p.columns - column + lanes - 1) / lanes, widest_tile);
    panels[vectors - 1](p, column, ahead);
  }
}

void multiply_any(const PanelProduct& p) {
  if (p.factor == Factor::vector) return multiply_all<Factor::vector>(p);
#if HWY_TARGET == HWY_AVX3
  if (p.factor == Factor::bf16_pair) return multiply_all<Factor::bf16_pair>(p);
#endif
  multiply_all<Factor::f32>(p);
}

int64_t count_lanes() { return lanes; }

}  // namespace
}  // namespace dagweft::onednn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dagweft::onednn {

HWY_EXPORT(count_lanes);
HWY_EXPORT(multiply_any);

int64_t vector_lanes() { return HWY_DYNAMIC_DISPATCH(count_lanes)(); }

void multiply_panels(const PanelProduct& product) { HWY_DYNAMIC_DISPATCH(multiply_any)(product); }

}  // namespace dagweft::onednn
#endif
