#include <dagweft/backend/onednn/kernels/ctc.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dagweft/backend/onednn/kernels/ctc.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>

#include <dagweft/backend/onednn/kernels/vector-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace dagweft::onednn::HWY_NAMESPACE {
namespace {

/// A row has the logarithm of a weight for each state, in whole vectors. A vector of impossible
/// states lies before it and after it, so that every state has two neighbours on each side.
int64_t row_stride(int64_t labels) { return (2 * labels / lanes + 2) * lanes; }

/// The skips, the emissions, backward's two and the shares come before the rows of forward.
constexpr int64_t fixed_rows = 5;

int64_t scratch_floats(int64_t times, int64_t labels, bool with_gradient) {
  return lanes + (fixed_rows + (with_gradient ? times + 1 : 2)) * row_stride(labels);
}

HWY_INLINE Vec log_sum(Vec a, Vec b, Vec c) {
  const Vec most = maximum(a, maximum(b, c));
  const Vec sum = exp(a - most) + exp(b - most) + exp(c - most);
  return hn::IfThenElse(hn::IsFinite(most), most + hn::Log(floats, sum), most);
}

class Lattice {
 public:
  Lattice(const CtcSample& sample, float* scratch, bool keeps_rows)
      : s_(sample),
        states_(2 * std::ssize(sample.labels) + 1),
        stride_(row_stride(std::ssize(sample.labels))),
        rows_(scratch + lanes),
        keeps_rows_(keeps_rows) {
    std::fill_n(scratch, scratch_floats(s_.times, std::ssize(s_.labels), keeps_rows), -infinity);
    for (size_t label = 1; label < s_.labels.size(); ++label) {
      if (s_.labels[label] != s_.labels[label - 1]) skips()[2 * label + 1] = 0;
    }
  }

  /// The logarithm of the labels' probability.
  double forward() const {
    alpha(0)[0] = 0;
    double scale = 0;
    for (int64_t time = 0; time < s_.times; ++time) {
      spread(alpha(time), -1, skips(), alpha(time + 1));
      scale += emit(time, alpha(time + 1));
    }
    const float* const end = alpha(s_.times) + states_;
    return scale + hn::GetLane(log_sum(splat(end[-1]), splat(end[-2]), splat(-infinity)));
  }

  void backward(float* gradient) const {
    float* later = row(2);
    float* beta = row(3);
    later[states_ - 1] = 0;
    for (int64_t time = s_.times; time-- > 0; std::swap(later, beta)) {
      spread(later, 1, skips() + 2, beta);
      subtract_shares(alpha(time + 1), beta, gradient + time * s_.classes);
      emit(time, beta);
    }
  }

 private:
  float* row(int64_t index) const { return rows_ + index * stride_; }
  /// 0 where a path may enter the state by a skip.
  float* skips() const { return row(0); }
  /// After that many steps.
  float* alpha(int64_t steps) const { return row(fixed_rows + (keeps_rows_ ? steps : steps % 2)); }

  /// Sums for each state its own weight and those of its neighbours on one side.
  void spread(const float* from, int64_t side, const float* skip, float* to) const {
    for (Whole at{0}; at.index < states_; at.index += lanes) {
      at.store(
          log_sum(at.load(from), at.load(from + side), at.load(from + 2 * side) + at.load(skip)),
          to);
    }
  }

  /// Multiplies in each state's probability at that time. The largest weight is then divided out
  /// and returned, so that a long sample loses no precision.
  float emit(int64_t time, float* weights) const {
    const float* const scores = s_.log_probs + time * s_.classes;
    float* const emissions = row(1);
    emissions[0] = scores[s_.blank];
    for (int64_t state = 1; const int32_t label : s_.labels) {
      emissions[state++] = scores[label];
      emissions[state++] = scores[s_.blank];
    }
    Vec largest = splat(std::numeric_limits<float>::lowest());
    for (Whole at{0}; at.index < states_; at.index += lanes)
      largest = hn::Max(largest, at.load(weights) + at.load(emissions));
    largest = hn::MaxOfLanes(floats, largest);
    for (Whole at{0}; at.index < states_; at.index += lanes)
      at.store(at.load(weights) + at.load(emissions) - largest, weights);
    return hn::GetLane(largest);
  }

  /// A state's share of all paths at one time is the gradient of its class, but for the sign.
  void subtract_shares(const float* before, const float* after, float* gradient) const {
    float* const shares = row(4);
    for (Whole at{0}; at.index < states_; at.index += lanes)
      at.store(at.load(before) + at.load(after), shares);
    exponentiate(shares, shares, stride_ - lanes, 1,
                 [&](auto at, Vec some) HWY_ATTR { at.store(some, shares); });
    float of_blanks = shares[0];
    for (int64_t state = 1; const int32_t label : s_.labels) {
      gradient[label] -= shares[state++];
      of_blanks += shares[state++];
    }
    gradient[s_.blank] -= of_blanks;
  }

  const CtcSample& s_;
  int64_t states_;
  int64_t stride_;
  float* rows_;
  bool keeps_rows_;
};

float sample_loss(const CtcSample& sample, float* scratch, float* gradient) {
  const Lattice lattice(sample, scratch, gradient != nullptr);
  const auto loss = static_cast<float>(0 - lattice.forward());
  if (gradient && loss != infinity) lattice.backward(gradient);
  return loss;
}

}  // namespace
}  // namespace dagweft::onednn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dagweft::onednn {

HWY_EXPORT(scratch_floats);
HWY_EXPORT(sample_loss);

int64_t ctc_scratch_floats(int64_t times, int64_t labels, bool with_gradient) {
  return HWY_DYNAMIC_DISPATCH(scratch_floats)(times, labels, with_gradient);
}

float ctc_loss(const CtcSample& sample, float* scratch, float* gradient) {
  return HWY_DYNAMIC_DISPATCH(sample_loss)(sample, scratch, gradient);
}

}  // namespace dagweft::onednn
#endif
