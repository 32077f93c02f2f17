#include <dagweft/backend/onednn/kernels/small_gemm.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dagweft/backend/onednn/kernels/small_gemm.cpp"
#include <hwy/foreach_target.h>

#include <dagweft/backend/onednn/kernels/vector-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace dagweft::onednn::HWY_NAMESPACE {
namespace {

/// A block of sums takes half of the registers.
constexpr int sums_at_once = lanes >= 16 ? 16 : 8;

struct Operands {
  const float* a;
  const float* b;
  const float* start;
  int64_t start_stride;
  float* c;
};

template <int Height, int Vectors, class Place>
HWY_INLINE void multiply_block(const SmallGemm& p, const Operands& in, int64_t top, Place at) {
  Vec sums[Height][Vectors];
  const auto for_each_sum = [&](auto body) HWY_ATTR {
    HWY_UNROLL(16)
    for (int row = 0; row < Height; ++row) {
      HWY_UNROLL(4)
      for (int vector = 0; vector < Vectors; ++vector) body(sums[row][vector], row, vector * lanes);
    }
  };
  for_each_sum([&](Vec& sum, int row, int64_t column) HWY_ATTR {
    sum = in.start ? at.load(in.start + (top + row) * in.start_stride + column) : splat(0);
  });
  const float* a = in.a + top * p.a_row_stride;
  const float* b = in.b;
  for (int64_t step = 0; step < p.k; ++step, a += p.a_column_stride, b += p.b_row_stride) {
    for_each_sum([&](Vec& sum, int row, int64_t column) HWY_ATTR {
      sum = hn::MulAdd(splat(a[row * p.a_row_stride]), at.load(b + column), sum);
    });
  }
  for_each_sum([&](Vec& sum, int row, int64_t column)
                   HWY_ATTR { at.store(sum, in.c + (top + row) * p.c_row_stride + column); });
}

/// Computes a band of columns from row `top` down, in blocks of `Height` rows, and the remainder in
/// blocks of half that height.
template <int Vectors, int Height = HWY_MIN(sums_at_once / Vectors, 8), class Place>
HWY_FLATTEN void multiply_band(SmallGemm p, Operands in, int64_t top, Place at) {
  for (; top + Height <= p.m; top += Height) multiply_block<Height, Vectors>(p, in, top, at);
  if constexpr (Height > 1) {
    if (top < p.m) multiply_band<Vectors, Height / 2>(p, in, top, at);
  }
}

void multiply_bands(const SmallGemm& product, const Operands& in) {
  int64_t column = 0;
  for (; lanes >= 16 && column + 4 * lanes <= product.n; column += 4 * lanes)
    multiply_band<4>(product, in, 0, Whole{column});
  for (; column + 2 * lanes <= product.n; column += 2 * lanes)
    multiply_band<2>(product, in, 0, Whole{column});
  for (; column < product.n; column += lanes) {
    multiply_band<1>(product, in, 0,
                     Rest{column, static_cast<size_t>(HWY_MIN(product.n - column, lanes))});
  }
}

void multiply(const SmallGemm& whole, const float* a, const float* b, const float* start,
              int64_t start_stride, float* c) {
  // Blocking `k` by this keeps the rows of both operands in the L1 cache.
  constexpr int64_t depth = 64;
  SmallGemm part = whole;
  Operands in{a, b, start, start_stride, c};
  for (int64_t done = 0; done < whole.k; done += depth) {
    part.k = HWY_MIN(depth, whole.k - done);
    multiply_bands(part, in);
    in = {in.a + part.k * whole.a_column_stride, in.b + part.k * whole.b_row_stride, c,
          whole.c_row_stride, c};
  }
}

}  // namespace
}  // namespace dagweft::onednn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dagweft::onednn {

HWY_EXPORT(multiply);

void small_gemm(const SmallGemm& product, const float* a, const float* b, const float* start,
                int64_t start_stride, float* c) {
  HWY_DYNAMIC_DISPATCH(multiply)(product, a, b, start, start_stride, c);
}

}  // namespace dagweft::onednn
#endif
