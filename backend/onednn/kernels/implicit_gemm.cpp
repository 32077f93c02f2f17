#include <dagweft/backend/onednn/kernels/implicit_gemm.hpp>

#include <algorithm>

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

/// Rows past the end repeat the last one.
template <int Vectors, class Place>
HWY_INLINE void multiply_block(const ImplicitGemm& p, int64_t top, Place at) {
  const int64_t columns = p.columns;
  const int64_t last = std::ssize(p.rows) - 1;
  Vec sums[height][Vectors];
  const auto for_each_sum = [&](auto body) HWY_ATTR {
    HWY_UNROLL(9)
    for (int row = 0; row < height; ++row) {
      HWY_UNROLL(3)
      for (int vector = 0; vector < Vectors; ++vector) body(sums[row][vector], row, vector * lanes);
    }
  };
  const auto place = [&](int row) HWY_ATTR { return std::min(top + row, last); };
  for_each_sum([&](Vec& sum, int row, int64_t column) HWY_ATTR {
    sum = p.start ? at.load(p.start + place(row) * p.start_stride + column) : splat(0);
  });
  const float* a[height];
  HWY_UNROLL(9)
  for (int row = 0; row < height; ++row) a[row] = p.a + p.rows[place(row)];
  const float* b = p.b;
  for (const int64_t step : p.steps) {
    for_each_sum([&](Vec& sum, int row, int64_t column)
                     HWY_ATTR { sum = hn::MulAdd(splat(a[row][step]), at.load(b + column), sum); });
    b += columns;
  }
  if (p.relu) for_each_sum([](Vec& sum, int, int64_t) HWY_ATTR { sum = relu(sum); });
  // An image is written faster than the hardware prefetches it.
  const int64_t ahead = 4 * height * columns;
  for_each_sum([&, c = p.c](Vec& sum, int row, int64_t column) HWY_ATTR {
    float* result = c + place(row) * columns + column;
    __builtin_prefetch(result + at.index + ahead, 0, 2);
    at.store(sum, result);
  });
}

HWY_FLATTEN void implicit_product(const ImplicitGemm& product) {
  const ImplicitGemm p = product;
  for (int64_t top = 0; top < std::ssize(p.rows); top += height) {
    for (int64_t column = 0; column < p.columns;) {
      // One vector alone takes a load for each multiplication, so four go as two and two.
      const int64_t left = (p.columns - column) / lanes;
      const int64_t vectors = std::clamp<int64_t>(left == 4 ? 2 : left, 1, most_vectors);
      if (vectors == 1) {
        multiply_block<1>(p, top,
                          Rest{column, static_cast<size_t>(std::min(p.columns - column, lanes))});
      } else if (vectors == 2) {
        multiply_block<2>(p, top, Whole{column});
      } else {
        multiply_block<most_vectors>(p, top, Whole{column});
      }
      column += vectors * lanes;
    }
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
