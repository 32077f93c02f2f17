#include <dagweft/backend/onednn/kernels/masked_softmax.hpp>

#include <algorithm>

#include <dagweft/support/random.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dagweft/backend/onednn/kernels/masked_softmax.cpp"
#include <hwy/foreach_target.h>

#include <dagweft/backend/onednn/kernels/vector-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace dagweft::onednn::HWY_NAMESPACE {
namespace {

/// The passes over a column. Between them, the sign of a key's term says whether it is dropped.
template <bool Drops>
class Column {
 public:
  HWY_INLINE explicit Column(const ScoreColumn& column)
      : column_(column),
        stride_(column.stride),
        seen_(std::min(column.first_sees + (column.sees_more ? lanes - 1 : 0), column.keys)) {}

  HWY_INLINE void forward(float* scores) const {
    const Vec share = exponentiate(scores, [](Whole /*at*/, Vec /*term*/) {});
    const Vec boosted = Drops ? share * splat(column_.dropout.boost) : share;
    for_seen([&](Whole at) HWY_ATTR { at.store(kept(at.load(scores)) * boosted, scores); });
    clear_unseen(scores);
  }

  HWY_INLINE void backward(float* scores, float* gradient) const {
    Vec sum = splat(0);
    const Vec share = exponentiate(scores, [&](Whole at, Vec term) HWY_ATTR {
      sum = hn::MulAdd(kept(term), at.load(gradient), sum);
    });
    const Vec boosted = Drops ? share * splat(column_.dropout.boost) : share;
    const Vec expected = sum * boosted * share;
    const Vec scale = splat(column_.scale);
    for_seen([&](Whole at) HWY_ATTR {
      const Vec term = at.load(scores);
      const Vec weight = kept(term) * boosted;
      const Vec size = Drops ? hn::Abs(term) : term;
      at.store(hn::NegMulAdd(size, expected, weight * at.load(gradient)) * scale, gradient);
      at.store(weight, scores);
    });
    clear_unseen(scores);
    clear_unseen(gradient);
  }

 private:
  HWY_INLINE static Vec kept(Vec term) { return Drops ? relu(term) : term; }

  template <class Body>
  HWY_INLINE void for_seen(Body body) const {
    for (int64_t key = 0; key < seen_; ++key) body(Whole{key * stride_});
  }

  HWY_INLINE void clear_unseen(float* vectors) const {
    for (int64_t key = seen_; key < column_.keys; ++key)
      Whole{key * stride_}.store(splat(0), vectors);
  }

  /// Scales and masks the scores, and gives the largest.
  HWY_INLINE Vec mask(float* scores) const {
    const Vec scale = splat(column_.scale);
    const float* added = column_.mask;
    const int64_t mask_stride = column_.mask_stride;
    const int64_t seen_by_all = column_.first_sees;
    Vec largest = splat(-infinity);
    for (int64_t key = 0; key < seen_; ++key, scores += stride_) {
      Vec score = hn::LoadU(floats, scores) * scale;
      if (added) score += hn::LoadU(floats, added + key * mask_stride);
      if (key >= seen_by_all)
        score = hn::IfThenElse(hn::FirstN(floats, key + 1 - seen_by_all), splat(-infinity), score);
      largest = hn::Max(largest, score);
      hn::StoreU(score, floats, scores);
    }
    return largest;
  }

  /// Turns scores into the softmax's terms, shows each to `visit`, and gives 1 over their sum.
  template <class Visit>
  HWY_INLINE Vec exponentiate(float* scores, Visit visit) const {
    const Vec largest = mask(scores);
    const Vec shift = hn::IfThenZeroElse(largest == splat(-infinity), largest);
    const uint64_t key = column_.dropout.key;
    const Vec p = splat(column_.dropout.p);
    HWY_ALIGN uint32_t places[lanes];
    if constexpr (Drops) std::copy_n(column_.dropout.places.begin(), lanes, places);
    Vec sum = splat(0);
    for_seen([&](Whole at) HWY_ATTR {
      Vec term = exp(at.load(scores) - shift);
      sum += term;
      if constexpr (Drops) term = hn::IfThenElse(draw(key, places) < p, hn::Neg(term), term);
      at.store(term, scores);
      visit(at, term);
    });
    return hn::IfThenZeroElse(sum == splat(0), splat(1) / sum);
  }

  /// Each lane's next number. The compiler vectorizes the scalar generator.
  HWY_INLINE static Vec draw(uint64_t key, uint32_t* places) {
    HWY_ALIGN float draws[lanes];
#pragma omp simd simdlen(lanes)
    for (int64_t lane = 0; lane < lanes; ++lane) draws[lane] = random_uniform(key, places[lane]++);
    return hn::Load(floats, draws);
  }

  const ScoreColumn& column_;
  int64_t stride_;
  int64_t seen_;  ///< The keys that any lane sees.
};

HWY_FLATTEN void softmax_column(const ScoreColumn& column, float* scores) {
  if (column.dropout.p > 0) return Column<true>(column).forward(scores);
  Column<false>(column).forward(scores);
}

HWY_FLATTEN void softmax_column_backward(const ScoreColumn& column, float* scores,
                                         float* gradient) {
  if (column.dropout.p > 0) return Column<true>(column).backward(scores, gradient);
  Column<false>(column).backward(scores, gradient);
}

}  // namespace
}  // namespace dagweft::onednn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dagweft::onednn {

HWY_EXPORT(softmax_column);
HWY_EXPORT(softmax_column_backward);

void masked_softmax(const ScoreColumn& column, float* scores) {
  HWY_DYNAMIC_DISPATCH(softmax_column)(column, scores);
}

void masked_softmax_backward(const ScoreColumn& column, float* scores, float* gradient) {
  HWY_DYNAMIC_DISPATCH(softmax_column_backward)(column, scores, gradient);
}

}  // namespace dagweft::onednn
#endif
