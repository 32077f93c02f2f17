// SIMD helpers for the kernels. Highway includes this once for each target, hence the odd guard.
#if defined(DAGWEFT_VECTOR_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef DAGWEFT_VECTOR_INL
#undef DAGWEFT_VECTOR_INL
#else
#define DAGWEFT_VECTOR_INL
#endif

#include <hwy/highway.h>

#include <cstdint>
#include <limits>
#include <numbers>
#include <type_traits>

HWY_BEFORE_NAMESPACE();
namespace dagweft::onednn::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Vec = hn::Vec<hn::ScalableTag<float>>;
using IntVec = hn::Vec<hn::ScalableTag<int32_t>>;
inline constexpr hn::ScalableTag<float> floats;
inline constexpr hn::ScalableTag<int32_t> ints;
inline constexpr int64_t lanes = hn::MaxLanes(floats);
inline constexpr float infinity = std::numeric_limits<float>::infinity();

HWY_INLINE Vec splat(float value) { return hn::Set(floats, value); }
HWY_INLINE float total(Vec vector) { return hn::ReduceSum(floats, vector); }

/// The index of a full vector within arrays of equal length.
struct Whole {
  int64_t index;
  static constexpr size_t count = lanes;

  HWY_INLINE Vec load(const float* array, float /*filler*/ = 0) const {
    return hn::LoadU(floats, array + index);
  }
  HWY_INLINE void store(Vec vector, float* array) const {
    hn::StoreU(vector, floats, array + index);
  }
  HWY_INLINE Vec trim(Vec vector) const { return vector; }
};

/// The index of the partial vector at the arrays' end. Lanes past the end load as `filler`, and
/// `trim` zeroes them.
struct Rest {
  int64_t index;
  size_t count;

  HWY_INLINE Vec load(const float* array, float filler = 0) const {
    return hn::LoadNOr(splat(filler), floats, array + index, count);
  }
  HWY_INLINE void store(Vec vector, float* array) const {
    hn::StoreN(vector, floats, array + index, count);
  }
  HWY_INLINE Vec trim(Vec vector) const {
    return hn::IfThenElseZero(hn::FirstN(floats, count), vector);
  }
};

/// Calls `body` with a `Whole` for each full vector and a `Rest` for the tail, so that a loop and
/// its tail are written once.
template <class Body>
HWY_INLINE void sweep(int64_t length, Body body) {
  int64_t index = 0;
  for (; index + lanes <= length; index += lanes) body(Whole{index});
  if (index < length) body(Rest{index, static_cast<size_t>(length - index)});
}

// The formulas below take a `Vec`, or the `Traced` value from which fused loops are compiled.

template <class V>
HWY_INLINE V constant(float value) {
  if constexpr (std::is_same_v<V, Vec>) {
    return splat(value);
  } else {
    return value;
  }
}

/// `coefficient + x * (next + x * ...)`.
template <class V, class... Floats>
HWY_INLINE V polynomial(V x, float coefficient, Floats... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return constant<V>(coefficient);
  } else {
    return MulAdd(polynomial(x, rest...), x, constant<V>(coefficient));
  }
}

/// Propagates a NaN in `b`, as x86's instruction does.
template <class V>
HWY_INLINE V max_or_second(V a, V b) {
  return HWY_ARCH_X86 ? Max(a, b) : IfThenElse(a > b, a, b);
}

/// Propagates a NaN in either operand.
template <class V>
HWY_INLINE V maximum(V a, V b) {
  return IfThenElse(IsNaN(a), a, max_or_second(a, b));
}

template <class V>
HWY_INLINE V relu(V x) {
  return max_or_second(constant<V>(0), x);
}

/// For whole powers from -250 to 250.
HWY_INLINE Vec times_power_of_two(Vec x, Vec power) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  return hn::MulByFloorPow2(x, power);
#else
  // Highway's version handles any power, but costs twice as much as the rest of `exp`. Two factors
  // that are built from exponent bits are enough to reach 0 and infinity.
  const IntVec biased = hn::ConvertInRangeTo(ints, power) + hn::Set(ints, 2 * 127);
  const IntVec half = hn::ShiftRight<1>(biased);
  return x * hn::BitCast(floats, hn::ShiftLeft<23>(half)) *
         hn::BitCast(floats, hn::ShiftLeft<23>(biased - half));
#endif
}

/// Has a relative error of 3e-7, reaches 0 and infinity, and propagates NaN. It takes half the
/// instructions of Highway's.
template <class V>
HWY_INLINE V exp(V x) {
  const V high = constant<V>(89);
  x = max_or_second(constant<V>(-104), HWY_ARCH_X86 ? Min(high, x) : IfThenElse(high < x, high, x));
  // Adding and subtracting 1.5 * 2^23 rounds to a whole number.
  const V rounder = constant<V>(0x1.8p23F);
  const V power = MulAdd(x, constant<V>(std::numbers::log2e_v<float>), rounder) - rounder;
  const V rest = MulAdd(power, constant<V>(-std::numbers::ln2_v<float>), x);
  // The quintic of least relative error for |rest| <= ln 2 / 2.
  const V series = polynomial(rest, 1.F, 0.999999707F, 0.499991492F, 0.166676366F, 0.0418979771F,
                              0.00829030624F);
  return times_power_of_two(series, power);
}

template <class V>
HWY_INLINE V sigmoid(V x) {
  const V one = constant<V>(1);
  return one / (one + exp(Neg(x)));
}

template <class V>
HWY_INLINE V tanh(V x) {
  const V one = constant<V>(1);
  // Near 0 the other formula suffers cancellation, so a series is used.
  const V near_zero = x * polynomial(x * x, 1.F, -1 / 3.F, 2 / 15.F, -17 / 315.F);
  const V elsewhere = one - constant<V>(2) / (one + exp(x + x));
  return IfThenElse(Abs(x) < constant<V>(0.25F), near_zero, elsewhere);
}

/// The shift and the sum of a softmax's terms `exp(factor * (x - shift))`. The shift is the largest
/// `x`.
struct Exponentials {
  float shift;
  float sum;
};

/// Computes the softmax of `factor * x` along a row, and calls `finish(at, probabilities)` for each
/// vector. The factor must be positive. `scratch` is as long as the row, and may be the row itself.
template <class Finish>
HWY_INLINE Exponentials exponentiate(const float* x, float* scratch, int64_t length, float factor,
                                     Finish finish) {
  Vec largest = splat(-infinity);
  sweep(length, [&](auto at) HWY_ATTR { largest = hn::Max(largest, at.load(x, -infinity)); });
  const Vec shift = hn::MaxOfLanes(floats, largest);
  const auto power = [&](auto at)
                         HWY_ATTR { return at.trim(exp((at.load(x) - shift) * splat(factor))); };
  // Keep the last vector in a register, since reloading it after a masked store would stall.
  const int64_t body = (length - 1) / lanes * lanes;
  const Rest end{body, static_cast<size_t>(length - body)};
  const Vec last = power(end);
  Vec sum = last;
  for (Whole at{0}; at.index < body; at.index += lanes) {
    const Vec some = power(at);
    sum += some;
    at.store(some, scratch);
  }
  sum = hn::SumOfLanes(floats, sum);
  const Vec share = splat(1) / sum;
  for (Whole at{0}; at.index < body; at.index += lanes) finish(at, at.load(scratch) * share);
  finish(end, last * share);
  return {hn::GetLane(shift), hn::GetLane(sum)};
}

}  // namespace dagweft::onednn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
