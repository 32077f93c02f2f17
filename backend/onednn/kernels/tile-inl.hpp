// The innermost step of the matmuls within other kernels. Highway includes this once for each
// target.
#if defined(DAGWEFT_TILE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef DAGWEFT_TILE_INL
#undef DAGWEFT_TILE_INL
#else
#define DAGWEFT_TILE_INL
#endif

#include <dagweft/backend/onednn/kernels/vector-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace dagweft::onednn::HWY_NAMESPACE {

/// Recursion unrolls early enough for the arrays that `body` indexes to become registers.
template <int Count, class Body>
HWY_INLINE void unrolled(Body body) {
  if constexpr (Count > 0) {
    unrolled<Count - 1>(body);
    body(Count - 1);
  }
}

struct FloatMulAdd {
  HWY_INLINE Vec operator()(Vec a, Vec b, Vec sum) const { return hn::MulAdd(a, b, sum); }
};

/// A block of a product's sums, in registers. Kernels differ only in where they find the factors.
template <int Height, int Vectors, class MulAdd = FloatMulAdd>
struct RegisterTile {
  Vec sums[Height][Vectors];

  /// Calls `body(sum, row, vector)`, row by row.
  template <class Body>
  HWY_INLINE void for_each(Body body) {
    HWY_UNROLL(16)
    for (int row = 0; row < Height; ++row) {
      HWY_UNROLL(4)
      for (int vector = 0; vector < Vectors; ++vector) body(sums[row][vector], row, vector);
    }
  }

  HWY_INLINE void clear() {
    for_each([](Vec& sum, int /*row*/, int /*vector*/) HWY_ATTR { sum = splat(0); });
  }

  /// Adds the outer product of `left(row)` and `right(vector)`.
  template <class Left, class Right>
  HWY_INLINE void add_products(Left left, Right right) {
    Vec factors[Vectors];
    Vec factor;
    for_each([&](Vec& sum, int row, int vector) HWY_ATTR {
      if (row == 0) factors[vector] = right(vector);
      if (vector == 0) factor = left(row);
      sum = MulAdd()(factor, factors[vector], sum);
    });
  }
};

}  // namespace dagweft::onednn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
