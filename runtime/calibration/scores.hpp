#pragma once

#include <dagweft/ir/expr.hpp>
#include <dagweft/runtime/calibration/calibration.hpp>
#include <dagweft/runtime/heads.hpp>

// From a classifier's scores to probabilities that can be believed, and from those to a class.

namespace dagweft {

/// Appends `logits / temperature - log(class_weights)` to the graph, in the shape of the head's
/// prediction. Its softmax or sigmoid is the probability. The temperature counts only under
/// `train.temperature_scaling`.
Expr calibrated_logits(Network& network, const Head& head, const Calibration& calibration);

/// Makes each output with classes follow from those logits. Logits stay logits, and probabilities
/// stay probabilities.
void calibrate_outputs(Network& network, const Calibration& calibration);

/// Chooses the class whose probability times its weight is largest.
class Decision {
 public:
  /// The likeliest class.
  Decision() = default;
  /// By `train.threshold`, or else by the weights that the loss trained with.
  Decision(const Network& network, const Head& head, const Fitted& fitted,
           const Calibration& calibration);

  bool is_plain() const { return weights_.empty(); }
  /// One for each class. Under a binary loss, a pair for no and yes for each entry of `pos_weight`.
  const std::vector<double>& weights() const { return weights_; }

  /// Of one row's logits. The earlier class wins a tie.
  int64_t choice(std::span<const float> logits) const;
  /// What to add to that element of a binary head's logits, before comparing it with 0.
  float bias_of_yes(int64_t element) const;
  /// A class's logit or probability with the weight applied, so that the largest wins.
  double weighted(double score, int64_t label, bool is_probability) const;
  /// Of two classes, the probability of `positive` above which it is chosen. It is a list if
  /// several labels each have their own.
  Json threshold(int64_t positive) const;

  /// Appends the choice to the graph, as int32 in the shape of the head's labels.
  Expr choose(Expr logits, const Head& head) const;

 private:
  std::vector<double> weights_;
  std::vector<float> biases_;
};

/// Throws an Error if `train.threshold` or `train.temperature_scaling` suits no head.
void require_heads_for_settings(const Network& network);

}  // namespace dagweft
