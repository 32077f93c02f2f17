#include <cmath>
#include <numeric>

#include <dagweft/backend/reference/kernels.hpp>
#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/ops/ctc.hpp>

namespace dagweft::reference {
namespace {

/// The paths that spell one sample's labels. Its probabilities are plain, and not logarithms.
class Alignments {
 public:
  Alignments(const Operands& in, int64_t sample)
      : log_probs_(in.input()), sample_(sample), times_(std::llround(in.input(2)[{sample}])) {
    const int64_t blank = attr::CtcLoss(in.node).blank();
    const int64_t length =
        in.inputs.size() > 3 ? std::llround(in.input(3)[{sample}]) : in.input(1).shape[1];
    classes_ = {blank};
    for (int64_t place = 0; place < length; ++place) {
      const int64_t label = std::llround(in.input(1)[{sample, place}]);
      if (label != ctc_padding) classes_.insert(classes_.end(), {label, blank});
    }
  }

  /// Of all paths, or of those that give that class at that time.
  long double probability(int64_t at_time = -1, int64_t given_class = -1) const {
    std::vector<long double> weights(classes_.size());
    weights[0] = 1;
    for (int64_t time = 0; time < times_; ++time) {
      for (size_t state = weights.size(); state-- > 0;) {
        if (state >= 1) weights[state] += weights[state - 1];
        if (state >= 2 && classes_[state] != classes_[state - 2])
          weights[state] += weights[state - 2];
        const bool is_allowed = time != at_time || classes_[state] == given_class;
        weights[state] *= is_allowed ? std::exp(log_probs_[{sample_, time, classes_[state]}]) : 0;
      }
    }
    return std::accumulate(weights.end() - (weights.size() > 1 ? 2 : 1), weights.end(), 0.0L);
  }

  int64_t times() const { return times_; }

 private:
  const DoubleTensor& log_probs_;
  int64_t sample_;
  int64_t times_;
  Sizes classes_;  ///< Of each state.
};

DoubleTensor ctc_loss(const Operands& in) {
  return tabulate(in.shape, [&](const Index& at) -> double {
    const Alignments paths(in, at[0]);
    const long double all = paths.probability();
    if (in.output == 0)
      return all == 0 && attr::CtcLoss(in.node).zero_infinity()
                 ? 0
                 : static_cast<double>(-std::log(all));
    if (all == 0 || at[1] >= paths.times()) return 0;
    return static_cast<double>(-paths.probability(at[1], at[2]) / all);
  });
}

}  // namespace

Kernels ctc_kernels() { return {{OpId::ctc_loss, ctc_loss}}; }

}  // namespace dagweft::reference
