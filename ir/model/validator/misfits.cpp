#include <dagweft/ir/model/validator/misfits.hpp>

#include <algorithm>

#include <dagweft/ir/traits.hpp>

namespace dagweft::validator {
namespace {

struct Misreading {
  OpId loss;
  Meaning given;
  std::string_view help;
};

constexpr Misreading misreadings[] = {
    {OpId::cross_entropy, Meaning::probabilities,
     "it applies softmax itself, so give it the logits"},
    {OpId::binary_cross_entropy_with_logits, Meaning::probabilities,
     "it applies sigmoid itself, so give it the logits"},
    {OpId::binary_cross_entropy_with_logits, Meaning::log_probabilities,
     "it applies sigmoid itself, so give it the logits"},
    {OpId::binary_cross_entropy, Meaning::scores,
     "it expects probabilities, so use `binary_cross_entropy_with_logits`"},
    {OpId::binary_cross_entropy, Meaning::log_probabilities,
     "it expects probabilities, so use `sigmoid`"},
    {OpId::nll_loss, Meaning::probabilities, "it expects logarithms, so use `log_softmax`"},
    {OpId::nll_loss, Meaning::scores,
     "it expects logarithms of probabilities, so add a `log_softmax`, or use `cross_entropy`"},
    {OpId::ctc_loss, Meaning::probabilities, "it expects logarithms, so use `log_softmax`"},
    {OpId::ctc_loss, Meaning::scores,
     "it expects logarithms of probabilities, so add a `log_softmax`"},
    {OpId::gaussian_nll_loss, Meaning::scores,
     "a variance must not be negative, so add a `softplus` or an `exp`"},
    {OpId::kl_div, Meaning::probabilities, "it expects logarithms, so use `log_softmax`"},
    {OpId::kl_div, Meaning::scores,
     "it expects logarithms of probabilities, so add a `log_softmax`"},
};

Meaning meaning_of(const LayerInstance& part) {
  if (part.kind != LayerInstance::Kind::op) return Meaning::unknown;
  const Meaning stated = part.origin->traits().result;
  const bool has_weights = !part.variables.empty() || part.shares;
  return stated == Meaning::unknown && has_weights ? Meaning::scores : stated;
}

/// Scores stay scores when they are summed, scaled by a number or added to other scores.
bool keeps_scores(const std::vector<LayerInstance>& parts, const LayerInstance& part) {
  if (meaning_of(part) != Meaning::arithmetic || part.inputs.empty()) return false;
  return part.inputs.size() == 1 || meaning_of(parts[part.inputs[1].part]) == Meaning::scores;
}

}  // namespace

size_t misreadable_operand(OpId loss) { return loss == OpId::gaussian_nll_loss ? 2 : 0; }

std::optional<Misfit> find_misfit(const std::vector<LayerInstance>& parts, OpId loss,
                                  size_t operand) {
  if (std::ranges::count(misreadings, loss, &Misreading::loss) == 0) return std::nullopt;
  size_t source = operand;
  bool passed_formula = false;
  while (!parts[source].inputs.empty()) {
    const bool is_formula = keeps_scores(parts, parts[source]);
    if (!is_formula && meaning_of(parts[source]) != Meaning::as_input) break;
    passed_formula |= is_formula;
    source = parts[source].inputs[0].part;
  }
  Meaning given = meaning_of(parts[source]);
  if (passed_formula && given != Meaning::scores) return std::nullopt;
  // A formula or an activation may well make a variance positive.
  if (loss == OpId::gaussian_nll_loss && (passed_formula || given != Meaning::scores))
    return std::nullopt;
  if (given == Meaning::activations) given = Meaning::scores;
  for (const Misreading& misreading : misreadings) {
    if (misreading.loss == loss && misreading.given == given)
      return Misfit{source, misreading.help};
  }
  return std::nullopt;
}

}  // namespace dagweft::validator
