#include <dagweft/backend/onednn/kernels/implicit_gemm.hpp>

#include <algorithm>
#include <utility>

#include <dagweft/backend/onednn/kernels/stepper.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dagweft/backend/onednn/kernels/implicit_gemm.cpp"
#include <hwy/foreach_target.h>

#include <dagweft/backend/onednn/kernels/tile-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace dagweft::onednn::HWY_NAMESPACE {
namespace {

// A block of sums fills the vector registers, and the addresses of its rows fill the others.
constexpr int height = lanes >= 16 ? 9 : 5;
constexpr int most_vectors = lanes >= 16 ? 3 : 2;

/// A block of `count` rows. One that is not `Full` computes its last row several times.
template <int Vectors, bool Full, class Place>
HWY_INLINE void multiply_block(const ImplicitGemm& p, int64_t top, int64_t count, Place at) {
  const auto exists = [&](int row) { return Full || row < count; };
  const int64_t first = std::exchange(at.index, 0);
  const float* a[height];
  unrolled<height>([&](int row) HWY_ATTR {
    a[row] = opaque(p.a + p.rows[top + (exists(row) ? row : count - 1)]);
  });
  RegisterTile<height, Vectors> sums;
  sums.clear();
  if (p.start) {
    Stepper starts{p.start + top * p.start_stride + first, p.start_stride};
    const float* start = nullptr;
    sums.for_each([&](Vec& sum, int row, int vector) HWY_ATTR {
      if (vector == 0) start = starts.next();
      if (exists(row)) sum = at.load(start + vector * lanes);
    });
  }
  const float* b = p.b + first;
  for (const int64_t step : p.steps) {
    sums.add_products([&](int row) HWY_ATTR { return splat(a[row][step]); },
                      [&](int vector) HWY_ATTR { return at.load(b + vector * lanes); });
    b += p.stride;
  }
  // An image is written faster than the hardware prefetches it.
  const int64_t ahead = 4 * p.stride * height;
  Stepper results{p.c + top * p.stride + first, p.stride};
  float* result = nullptr;
  sums.for_each([&](Vec sum, int row, int vector) HWY_ATTR {
    if (!exists(row)) return;
    if (vector == 0) result = results.next();
    __builtin_prefetch(result + vector * lanes + ahead, 0, 2);
    at.store(p.relu ? relu(sum) : sum, result + vector * lanes);
  });
}

template <int Vectors, class Place>
HWY_NOINLINE HWY_FLATTEN void multiply_band(const ImplicitGemm p, Place at) {
  const int64_t rows = std::ssize(p.rows);
  int64_t top = 0;
  for (; top + height <= rows; top += height) multiply_block<Vectors, true>(p, top, height, at);
  if (top < rows) multiply_block<Vectors, false>(p, top, rows - top, at);
}

void implicit_product(const ImplicitGemm& p) {
  for (int64_t column = 0; column < p.columns;) {
    // One vector alone takes a load for each multiplication, so four go as two and two.
    const int64_t left = (p.columns - column) / lanes;
    const int64_t vectors = std::clamp<int64_t>(left == 4 ? 2 : left, 1, most_vectors);
    if (vectors == 1) {
      multiply_band<1>(p, Rest{column, static_cast<size_t>(std::min(p.columns - column, lanes))});
    } else if (vectors == 2) {
      multiply_band<2>(p, Whole{column});
    } else {
      multiply_band<most_vectors>(p, Whole{column});
    }
    column += vectors * lanes;
  }
}

}  // namespace
}  // namespace dagweft::onednn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dagweft::onednn {

HWY_EXPORT(implicit_product);

void implicit_gemm(const ImplicitGemm& product) { HWY_DYNAMIC_DISPATCH(implicit_product)(product); }

}  // namespace dagweft::onednn
#endif
