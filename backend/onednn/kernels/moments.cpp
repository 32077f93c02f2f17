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

/// One pass over data that is shifted by the mean of a few rows. That is close enough to the true
/// mean that `E[x^2] - E[x]^2` suffers no cancellation. Several sums at once hide the latency of an
/// addition: those of `Vectors` adjacent vectors in each of `Rows` rows.
template <int Vectors, int Rows, class Place>
HWY_INLINE void measure_band(RowShape shape, const float* x, Moments result, Place at) {
  const int64_t rows = shape.rows;
  const auto load = [&](int64_t row, int vector)
                        HWY_ATTR { return at.load(x + row * shape.width + vector * lanes); };
  Vec origins[Vectors];
  Spread spreads[Vectors][Rows];
  for (int vector = 0; vector < Vectors; ++vector) {
    origins[vector] = splat(0.25F) * ((load(rows / 7, vector) + load(rows * 2 / 5, vector)) +
                                      (load(rows * 5 / 9, vector) + load(rows * 5 / 6, vector)));
    for (Spread& spread : spreads[vector]) spread = {splat(0), splat(0)};
  }
  const auto add = [&](int64_t row, int turn) HWY_ATTR {
    HWY_UNROLL(8)
    for (int vector = 0; vector < Vectors; ++vector)
      spreads[vector][turn].add(load(row + turn, vector) - origins[vector]);
  };
  int64_t row = 0;
  for (; row + Rows <= rows; row += Rows) {
    HWY_UNROLL(4)
    for (int turn = 0; turn < Rows; ++turn) add(row, turn);
  }
  for (; row < rows; ++row) add(row, 0);
  const Vec share = splat(1 / static_cast<float>(rows));
  HWY_UNROLL(8)
  for (int vector = 0; vector < Vectors; ++vector) {
    Spread all{splat(0), splat(0)};
    HWY_UNROLL(4)
    for (const Spread& spread : spreads[vector])
      all = {all.sum + spread.sum, all.squares + spread.squares};
    const Vec offset = all.sum * share;
    const Vec variance = hn::NegMulAdd(offset, offset, all.squares * share);
    at.store(origins[vector] + offset, result.mean + vector * lanes);
    at.store(maximum(variance, splat(0)), result.variance + vector * lanes);
  }
}

// Wide bands read memory in order. Each takes at most three quarters of the registers.
HWY_FLATTEN void measure(RowShape shape, const float* x, Moments result) {
  constexpr int widest = lanes >= 16 ? 8 : 4;
  int64_t done = 0;
  for (; done + widest * lanes <= shape.width; done += widest * lanes)
    measure_band<widest, 1>(shape, x, result, Whole{done});
  for (; done + 2 * lanes <= shape.width; done += 2 * lanes)
    measure_band<2, widest / 2>(shape, x, result, Whole{done});
  for (; done < shape.width; done += lanes) {
    const auto count = static_cast<size_t>(HWY_MIN(shape.width - done, lanes));
    measure_band<1, 4>(shape, x, result, Rest{done, count});
  }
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
