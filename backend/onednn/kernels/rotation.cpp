#include <dagweft/backend/onednn/kernels/rotation.hpp>

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dagweft/backend/onednn/kernels/rotation.cpp"
#include <hwy/foreach_target.h>

#include <dagweft/backend/onednn/kernels/vector-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace dagweft::onednn::HWY_NAMESPACE {
namespace {

HWY_INLINE void turn(Vec& first, Vec& second, Vec cosine, Vec sine) {
  const Vec turned = hn::NegMulAdd(second, sine, first * cosine);
  second = hn::MulAdd(first, sine, second * cosine);
  first = turned;
}

HWY_INLINE void rotate_halves(int64_t pairs, const float* x, const float* cosines,
                              const float* sines, float* y) {
  sweep(pairs, [&](auto at) HWY_ATTR {
    Vec first = at.load(x);
    Vec second = at.load(x + pairs);
    turn(first, second, at.load(cosines), at.load(sines));
    at.store(first, y);
    at.store(second, y + pairs);
  });
}

/// A vector of pairs fills two vectors of the row.
HWY_INLINE void rotate_neighbours(int64_t pairs, const float* x, const float* cosines,
                                  const float* sines, float* y) {
  sweep(pairs, [&](auto at) HWY_ATTR {
    const Rest low{2 * at.index, std::min<size_t>(2 * at.count, lanes)};
    const Rest high{low.index + static_cast<int64_t>(low.count), 2 * at.count - low.count};
    Vec first = hn::ConcatEven(floats, high.load(x), low.load(x));
    Vec second = hn::ConcatOdd(floats, high.load(x), low.load(x));
    turn(first, second, at.load(cosines), at.load(sines));
    low.store(hn::InterleaveWholeLower(floats, first, second), y);
    high.store(hn::InterleaveWholeUpper(floats, first, second), y);
  });
}

void rotate_rows(Rotation r, const float* x, const float* cosines, const float* sines, float* y) {
  const int64_t turned = 2 * r.pairs;
  for (int64_t row = 0; row < r.rows; ++row, x += r.width, y += r.width) {
    const int64_t angles = row * r.angle_stride;
    r.interleaved ? rotate_neighbours(r.pairs, x, cosines + angles, sines + angles, y)
                  : rotate_halves(r.pairs, x, cosines + angles, sines + angles, y);
    sweep(r.width - turned, [&](auto at) HWY_ATTR { at.store(at.load(x + turned), y + turned); });
  }
}

}  // namespace
}  // namespace dagweft::onednn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dagweft::onednn {

HWY_EXPORT(rotate_rows);

void rotate_pairs(const Rotation& rotation, const float* x, const float* cosines,
                  const float* sines, float* y) {
  HWY_DYNAMIC_DISPATCH(rotate_rows)(rotation, x, cosines, sines, y);
}

}  // namespace dagweft::onednn
#endif
