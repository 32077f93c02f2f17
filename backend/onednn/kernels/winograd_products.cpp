#include <dagweft/backend/onednn/kernels/winograd_products.hpp>

#include <algorithm>
#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dagweft/backend/onednn/kernels/winograd_products.cpp"
#include <hwy/foreach_target.h>

#include <dagweft/backend/onednn/kernels/tile-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace dagweft::onednn::HWY_NAMESPACE {
namespace {

constexpr int vectors_per_panel = panel_width / lanes;

/// Prefetches an equal part of the upcoming memory at each turn.
class Prefetcher {
 public:
  Prefetcher(const Upcoming& upcoming, int64_t turns) : next_(upcoming) {
    int64_t total = 0;
    for (const std::span<const std::byte> range : upcoming) total += std::ssize(range);
    per_turn_ = (total / line_bytes + turns - 1) / turns;
  }

  HWY_INLINE void take_turn() {
    for (int64_t left = per_turn_; left > 0; --left, line_ += line_bytes) {
      while (HWY_UNLIKELY(line_ >= end_)) {
        if (next_.empty()) return;
        line_ = next_[0].data();
        end_ = line_ + next_[0].size();
        next_ = next_.subspan(1);
      }
      __builtin_prefetch(line_, 0, 2);
    }
  }

 private:
  static constexpr int64_t line_bytes = 64;

  std::span<const std::span<const std::byte>> next_;
  const std::byte* line_ = nullptr;
  const std::byte* end_ = nullptr;
  int64_t per_turn_;
};

HWY_INLINE int64_t offset_of(int vector, int64_t panel_stride) {
  return vector / vectors_per_panel * panel_stride + vector % vectors_per_panel * lanes;
}

/// The strides are those of `a`.
template <int RowStride, int StepStride, class Sums>
HWY_INLINE void add_steps(Sums& sums, const float* a, const float* b, int64_t b_stride,
                          int64_t steps) {
  const float* end = b + steps * panel_width;
  do {
    sums.add_products([&](int row) HWY_ATTR { return splat(a[row * RowStride]); },
                      [&](int vector)
                          HWY_ATTR { return hn::LoadU(floats, b + offset_of(vector, b_stride)); });
    a += StepStride;
    b += panel_width;
  } while (b != end);
}

template <bool Transposed, int Height, int Panels>
HWY_INLINE void multiply_block(const PointProduct& in, const float* a, const float* b, float* c) {
  RegisterTile<Height, Panels * vectors_per_panel> sums;
  const int64_t c_stride = in.c.panel_stride;
  const auto place = [&](int row, int vector)
                         HWY_ATTR { return c + row * panel_width + offset_of(vector, c_stride); };
  if (in.accumulate) {
    sums.for_each([&](Vec& sum, int row, int vector)
                      HWY_ATTR { sum = hn::LoadU(floats, place(row, vector)); });
  } else {
    sums.clear();
  }
  if constexpr (Transposed) {
    add_steps<1, panel_width>(sums, a, b, in.b.panel_stride, in.a.rows);
  } else {
    int64_t left = in.a.columns;
    do {
      add_steps<panel_width, 1>(sums, a, b, in.b.panel_stride, std::min(left, panel_width));
      a += in.a.panel_stride;
      b += panel_width * panel_width;
    } while ((left -= panel_width) > 0);
  }
  sums.for_each([&](Vec& sum, int row, int vector)
                    HWY_ATTR { hn::StoreU(sum, floats, place(row, vector)); });
}

/// The rows of a block of that many panels, whose sums fill most of the registers.
constexpr int tall(int panels) { return lanes == 16 ? (panels == 1 ? 16 : 8) : lanes == 8 ? 6 : 4; }

/// All rows of some panels of one point's product.
template <bool Transposed, int Panels>
HWY_INLINE void multiply_panels(const PointProduct& in, const float* a, const float* b, float* c,
                                Prefetcher& prefetcher) {
  constexpr int high = tall(Panels);
  constexpr int low = high == 16 ? 8 : 4;
  // A block of a transposed matrix stays within one of its panels.
  const int64_t run = Transposed ? panel_width : in.c.rows;
  for (int64_t top = 0; top < in.c.rows; top += run, a += in.a.panel_stride) {
    const int64_t rows = std::min(run, in.c.rows - top);
    for (int64_t row = 0; row < rows;) {
      prefetcher.take_turn();
      const float* left = a + row * (Transposed ? 1 : panel_width);
      float* result = c + (top + row) * panel_width;
      // The last blocks are those that reach least far past the end.
      if (const int64_t rest = rows - row; rest > (rest <= high ? low : 2 * low)) {
        multiply_block<Transposed, high, Panels>(in, left, b, result);
        row += high;
      } else {
        multiply_block<Transposed, low, Panels>(in, left, b, result);
        row += low;
      }
    }
  }
}

template <bool Transposed>
HWY_INLINE void multiply_all(const PointProduct in, const Upcoming& upcoming) {
  constexpr int widest = lanes == 16 ? 3 : 1;
  const int64_t panels = (in.c.columns + panel_width - 1) / panel_width;
  const int64_t high = tall(static_cast<int>(panels));
  Prefetcher prefetcher(upcoming, (in.c.points - std::popcount(in.skipped)) *
                                      ((panels + widest - 1) / widest) *
                                      ((in.c.rows + high - 1) / high));
  for (int64_t point = 0; point < in.c.points; ++point) {
    if ((in.skipped >> point & 1) != 0) {
      for (int64_t panel = 0; panel < panels && !in.accumulate; ++panel)
        std::fill_n(in.c.at(0, panel * panel_width) + point * in.c.point_stride,
                    in.c.rows * panel_width, 0.F);
      continue;
    }
    const float* a = in.a.data + point * in.a.point_stride;
    for (int64_t panel = 0, count = 0; panel < panels; panel += count) {
      const float* b = in.b.data + point * in.b.point_stride + panel * in.b.panel_stride;
      float* c = in.c.data + point * in.c.point_stride + panel * in.c.panel_stride;
      // One panel alone takes a load for each multiplication, so four go as two and two.
      count = std::min<int64_t>(panels - panel == 4 ? 2 : panels - panel, widest);
      if (count == 1) multiply_panels<Transposed, 1>(in, a, b, c, prefetcher);
      if constexpr (widest > 1) {
        if (count == 2) multiply_panels<Transposed, 2>(in, a, b, c, prefetcher);
        if (count == 3) multiply_panels<Transposed, 3>(in, a, b, c, prefetcher);
      }
    }
  }
}

HWY_FLATTEN void point_products(const PointProduct& product, const Upcoming& upcoming) {
  if (product.transposed) return multiply_all<true>(product, upcoming);
  multiply_all<false>(product, upcoming);
}

}  // namespace
}  // namespace dagweft::onednn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dagweft::onednn {

HWY_EXPORT(point_products);

PointMatrices PointMatrices::of_shape(int64_t points, int64_t rows, int64_t columns) {
  const int64_t lines = (rows + 7) / 8 * 8;
  const int64_t panels = (columns + panel_width - 1) / panel_width;
  // An odd number of cache lines puts the points of a tile in different cache sets.
  return {nullptr, points, rows, columns, lines * panel_width, (panels * lines | 1) * panel_width};
}

void multiply_points(const PointProduct& product, const Upcoming& upcoming) {
  HWY_DYNAMIC_DISPATCH(point_products)(product, upcoming);
}

}  // namespace dagweft::onednn
#endif
