#include <dagweft/backend/onednn/kernels/masked_softmax.hpp>

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dagweft/backend/onednn/kernels/masked_softmax.cpp"
#include <hwy/foreach_target.h>

#include <dagweft/backend/onednn/kernels/vector-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace dagweft::onednn::HWY_NAMESPACE {
namespace {

void softmax_rows(RowShape shape, float factor, const ScoreMask& mask, float* scores) {
  const bool scales_first = mask.values || factor <= 0;
  for (int64_t row = 0; row < shape.rows; ++row, scores += shape.width) {
    const int64_t seen = std::min(mask.first_sees + row, shape.width);
    if (scales_first) {
      const float* added = mask.values + row * mask.query_stride;
      sweep(seen, [&](auto at) HWY_ATTR {
        const Vec offset = !mask.values ? splat(0) : mask.per_key ? at.load(added) : splat(*added);
        at.store(hn::MulAdd(at.load(scores), splat(factor), offset), scores);
      });
    }
    const Exponentials powers =
        exponentiate(scores, scores, seen, scales_first ? 1 : factor,
                     [&](auto at, Vec weights) HWY_ATTR { at.store(weights, scores); });
    const int64_t weighted = powers.shift == -infinity ? 0 : seen;
    sweep(shape.width - weighted, [&](auto at) HWY_ATTR { at.store(splat(0), scores + weighted); });
  }
}

void softmax_rows_backward(RowShape shape, float factor, const float* weights, float* gradient) {
  for (int64_t row = 0; row < shape.rows; ++row, weights += shape.width, gradient += shape.width) {
    Vec sum = splat(0);
    sweep(shape.width,
          [&](auto at) HWY_ATTR { sum = hn::MulAdd(at.load(weights), at.load(gradient), sum); });
    const Vec expected = hn::SumOfLanes(floats, sum);
    sweep(shape.width, [&](auto at) HWY_ATTR {
      at.store(at.load(weights) * splat(factor) * (at.load(gradient) - expected), gradient);
    });
  }
}

}  // namespace
}  // namespace dagweft::onednn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dagweft::onednn {

HWY_EXPORT(softmax_rows);
HWY_EXPORT(softmax_rows_backward);

void masked_softmax(RowShape shape, float scale, const ScoreMask& mask, float* scores) {
  HWY_DYNAMIC_DISPATCH(softmax_rows)(shape, scale, mask, scores);
}

void masked_softmax_backward(RowShape shape, float scale, const float* weights, float* gradient) {
  HWY_DYNAMIC_DISPATCH(softmax_rows_backward)(shape, scale, weights, gradient);
}

}  // namespace dagweft::onednn
#endif
