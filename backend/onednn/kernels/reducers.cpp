#include <dagweft/backend/onednn/kernels/reducers.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dagweft/backend/onednn/kernels/reducers.cpp"
#include <hwy/foreach_target.h>

#include <dagweft/backend/onednn/kernels/vector-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace dagweft::onednn::HWY_NAMESPACE {
namespace {

constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

struct Sum {
  static constexpr float identity = 0;
  static HWY_INLINE Vec of(Vec a, Vec b) { return a + b; }
  static HWY_INLINE Vec of_lanes(Vec vector) { return hn::SumOfLanes(floats, vector); }
};

struct Largest {
  static constexpr float identity = -infinity;
  static HWY_INLINE Vec of(Vec a, Vec b) { return maximum(a, b); }
  static HWY_INLINE Vec of_lanes(Vec vector) {
    return hn::AllFalse(floats, hn::IsNaN(vector)) ? hn::MaxOfLanes(floats, vector)
                                                   : splat(not_a_number);
  }
};

template <class Op>
void combine(const float* a, const float* b, float* result, int64_t length) {
  sweep(length, [&](auto at) HWY_ATTR { at.store(Op::of(at.load(a), at.load(b)), result); });
}

template <class Op>
void fold(const Stretches& stretches, const float* values, float* totals) {
  const auto [count, length, source_stride, target_stride] = stretches;
  for (int64_t done = 0; done < count; ++done, values += source_stride, totals += target_stride) {
    // Two accumulators alternate, to hide the latency of the operation.
    Vec even = splat(Op::identity);
    Vec odd = even;
    sweep(length, [&](auto at) HWY_ATTR {
      const Vec next = Op::of(even, at.load(values, Op::identity));
      even = odd;
      odd = next;
    });
    *totals = hn::GetLane(Op::of(splat(*totals), Op::of_lanes(Op::of(even, odd))));
  }
}

template <class Op>
void pile(const Stretches& stretches, const float* values, float* totals) {
  const auto [count, length, source_stride, target_stride] = stretches;
  // Stretches with the same target are summed in a register. Reloading what a masked store has just
  // written would stall.
  const int64_t together = target_stride == 0 ? count : 1;
  for (int64_t done = 0; done < count; done += together, totals += target_stride) {
    sweep(length, [&](auto at) HWY_ATTR {
      Vec total = at.load(totals);
      for (int64_t row = done; row < done + together; ++row)
        total = Op::of(total, at.load(values + row * source_stride));
      at.store(total, totals);
    });
  }
}

Reducer lookup_reducer(OpId op) {
  const auto reducer = []<class Op>(Op) {
    return Reducer{Op::identity, combine<Op>, fold<Op>, pile<Op>};
  };
  return op == OpId::sum ? reducer(Sum()) : reducer(Largest());
}

}  // namespace
}  // namespace dagweft::onednn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dagweft::onednn {

HWY_EXPORT(lookup_reducer);

Reducer find_reducer(OpId op) { return HWY_DYNAMIC_DISPATCH(lookup_reducer)(op); }

}  // namespace dagweft::onednn
#endif
