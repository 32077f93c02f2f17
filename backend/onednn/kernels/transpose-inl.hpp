// Transposes a square of vectors in registers. Highway includes this once for each target.
#if defined(DAGWEFT_TRANSPOSE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef DAGWEFT_TRANSPOSE_INL
#undef DAGWEFT_TRANSPOSE_INL
#else
#define DAGWEFT_TRANSPOSE_INL
#endif

#include <dagweft/backend/onednn/kernels/vector-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace dagweft::onednn::HWY_NAMESPACE {

/// Swaps the odd groups of `Group` elements in `a` with the even ones in `b`.
template <int Group>
HWY_INLINE void swap_groups(Vec& a, Vec& b) {
  constexpr hn::Repartition<double, hn::DFromV<Vec>> pairs;
  const Vec x = a;
  if constexpr (2 * Group == lanes) {
    a = hn::ConcatLowerLower(floats, b, x);
    b = hn::ConcatUpperUpper(floats, b, x);
  } else if constexpr (Group == 4) {
    a = hn::InterleaveEvenBlocks(floats, x, b);
    b = hn::InterleaveOddBlocks(floats, x, b);
  } else if constexpr (Group == 2) {
    const auto left = hn::BitCast(pairs, x);
    const auto right = hn::BitCast(pairs, b);
    a = hn::BitCast(floats, hn::InterleaveEven(pairs, left, right));
    b = hn::BitCast(floats, hn::InterleaveOdd(pairs, left, right));
  } else {
    a = hn::InterleaveEven(floats, x, b);
    b = hn::InterleaveOdd(floats, x, b);
  }
}

/// Transposes the squares of two elements a side, then those of four, and so on.
template <int Group = 1>
HWY_INLINE void transpose(Vec (&rows)[lanes]) {
  if constexpr (Group < lanes) {
    HWY_UNROLL(16)
    for (int row = 0; row < lanes; ++row) {
      if ((row & Group) == 0) swap_groups<Group>(rows[row], rows[row + Group]);
    }
    transpose<2 * Group>(rows);
  }
}

}  // namespace dagweft::onednn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
