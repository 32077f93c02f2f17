#include <dagweft/backend/onednn/kernels/moments.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dagweft/backend/onednn/kernels/moments.cpp"
#include <hwy/foreach_target.h>

#include <dagweft/backend/onednn/kernels/vector-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace dagweft::onednn::HWY_NAMESPACE {
namespace {

/// Sums of the distances from an origin, and of their squares.
struct Spread {
  Vec sum;
  Vec squares;

  HWY_INLINE void add(Vec distance) {
    sum += distance;
    squares = hn::MulAdd(distance, distance, squares);
  }
};

// One pass over data that is shifted by the mean of a few rows. That is close enough to the true
// mean that `E[x^2] - E[x]^2` suffers no cancellation.
void measure(RowShape shape, const float* x, Moments result) {
  const auto [rows, width] = shape;
  const Vec share = splat(1 / static_cast<float>(rows));
  sweep(width, [&](auto at) HWY_ATTR {
    const auto row = [&](int64_t index) HWY_ATTR { return at.load(x + index * width); };
    const Vec origin = splat(0.25F) * ((row(rows / 7) + row(rows * 2 / 5)) +
                                       (row(rows * 5 / 9) + row(rows * 5 / 6)));
    // Four sums at once hide the latency of an addition.
    Spread a{splat(0), splat(0)};
    Spread b = a;
    Spread c = a;
    Spread d = a;
    int64_t index = 0;
    for (; index + 4 <= rows; index += 4) {
      a.add(row(index) - origin);
      b.add(row(index + 1) - origin);
      c.add(row(index + 2) - origin);
      d.add(row(index + 3) - origin);
    }
    for (; index < rows; ++index) a.add(row(index) - origin);
    const Vec offset = (a.sum + b.sum + c.sum + d.sum) * share;
    const Vec variance =
        hn::NegMulAdd(offset, offset, (a.squares + b.squares + c.squares + d.squares) * share);
    at.store(origin + offset, result.mean);
    at.store(maximum(variance, splat(0)), result.variance);
  });
}

void merge(int64_t width, float share, Moments part, Moments whole) {
  sweep(width, [&](auto at) HWY_ATTR {
    const Vec gap = at.load(part.mean) - at.load(whole.mean);
    const Vec before = hn::MulAdd(gap * gap, splat(share), at.load(whole.variance));
    at.store(hn::MulAdd(gap, splat(share), at.load(whole.mean)), whole.mean);
    at.store(before * splat(1 - share) + at.load(part.variance) * splat(share), whole.variance);
  });
}

}  // namespace
}  // namespace dagweft::onednn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dagweft::onednn {

HWY_EXPORT(measure);
HWY_EXPORT(merge);

void measure_columns(RowShape shape, const float* x, Moments result) {
  HWY_DYNAMIC_DISPATCH(measure)(shape, x, result);
}

void merge_moments(int64_t width, float share, Moments part, Moments whole) {
  HWY_DYNAMIC_DISPATCH(merge)(width, share, part, whole);
}

}  // namespace dagweft::onednn
#endif
