#include <dagweft/backend/onednn/kernels/implicit_gemm.hpp>

#include <algorithm>
#include <utility>

#include <dagweft/backend/onednn/kernels/stepper.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dagweft/backend/onednn/kernels/implicit_gemm.cpp"
#include <hwy/foreach_target.h>

#include <dagweft/backend/onednn/kernels/vector-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace dagweft::onednn::HWY_NAMESPACE {
namespace {

// A block of sums fills the vector registers, and the addresses of its rows fill the others.
constexpr int height = lanes >= 16 ? 9 : 5;
constexpr int most_vectors = lanes >= 16 ? 3 : 2;

/// A block of `count` rows. One that is not `Full` computes its last row several times.
template <int Vectors, bool Full, class Place>
HWY_INLINE void multiply_block(const ImplicitGemm& p, int64_t top, int64_t count, Place at) {
  Vec sums[height][Vectors];
  const float* a[height];
  const auto for_each_row = [&](auto body) HWY_ATTR {
    HWY_UNROLL(9)
    for (int row = 0; row < height; ++row) body(row, Full || row < count);
  };
  const auto for_each_vector = [&](int row, auto body) HWY_ATTR {
    HWY_UNROLL(3)
    for (int vector = 0; vector < Vectors; ++vector) body(sums[row][vector], vector * lanes);
  };
  const int64_t first = std::exchange(at.index, 0);
  Stepper starts{p.start ? p.start + top * p.start_stride + first : nullptr, p.start_stride};
  for_each_row([&](int row, bool exists) HWY_ATTR {
    a[row] = opaque(p.a + p.rows[top + (exists ? row : count - 1)]);
    const float* start = p.start && exists ? starts.next() : nullptr;
    for_each_vector(row, [&](Vec& sum, int64_t column) HWY_ATTR {
      sum = p.start && exists ? at.load(start + column) : splat(0);
    });
  });
  const float* b = p.b + first;
  for (const int64_t step : p.steps) {
    for_each_row([&](int row, bool /*exists*/) HWY_ATTR {
      for_each_vector(row, [&](Vec& sum, int64_t column) HWY_ATTR {
        sum = hn::MulAdd(splat(a[row][step]), at.load(b + column), sum);
      });
    });
    b += p.columns;
  }
  // An image is written faster than the hardware prefetches it.
  const int64_t ahead = 4 * height * p.columns;
  Stepper results{p.c + top * p.columns + first, p.columns};
  for_each_row([&](int row, bool exists) HWY_ATTR {
    if (!exists) return;
    float* result = results.next();
    for_each_vector(row, [&](Vec sum, int64_t column) HWY_ATTR {
      __builtin_prefetch(result + column + ahead, 0, 2);
      at.store(p.relu ? relu(sum) : sum, result + column);
    });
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
