#include <dagweft/ir/model/validator/misfits.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace dagweft::validator {
namespace {

/// What an op's result is known to be. Activations are scores too, but a formula may turn them
/// into probabilities, as `(tanh(x) + 1) / 2` does.
enum class Meaning { unknown, scores, activations, probabilities, log_probabilities };

struct Misreading {
  std::string_view loss;
  Meaning given;
  std::string_view help;
};

constexpr Misreading misreadings[] = {
    {"cross_entropy", Meaning::probabilities, "it applies softmax itself, so give it the logits"},
    {"binary_cross_entropy_with_logits", Meaning::probabilities,
     "it applies sigmoid itself, so give it the logits"},
    {"binary_cross_entropy_with_logits", Meaning::log_probabilities,
     "it applies sigmoid itself, so give it the logits"},
    {"binary_cross_entropy", Meaning::scores,
     "it expects probabilities, so use `binary_cross_entropy_with_logits`"},
    {"binary_cross_entropy", Meaning::log_probabilities,
     "it expects probabilities, so use `sigmoid`"},
    {"nll_loss", Meaning::probabilities, "it expects logarithms, so use `log_softmax`"},
    {"nll_loss", Meaning::scores,
     "it expects logarithms of probabilities, so add a `log_softmax`, or use `cross_entropy`"},
    {"kl_div", Meaning::probabilities, "it expects logarithms, so use `log_softmax`"},
    {"kl_div", Meaning::scores, "it expects logarithms of probabilities, so add a `log_softmax`"},
};

/// `ops` has a space before and after each name.
bool is_one_of(const LayerInstance& part, std::string_view ops) {
  return part.kind == LayerInstance::Kind::op &&
         ops.find(fmt::format(" {} ", part.origin->op)) != std::string_view::npos;
}

Meaning meaning_of(const LayerInstance& part) {
  if (is_one_of(part, " softmax sigmoid hardsigmoid ")) return Meaning::probabilities;
  if (is_one_of(part, " log_softmax ")) return Meaning::log_probabilities;
  if (is_one_of(part,
                " relu relu6 leaky_relu prelu elu selu gelu silu mish hardswish softplus "
                "tanh rnn lstm gru ")) {
    return Meaning::activations;
  }
  const bool is_layer =
      part.kind == LayerInstance::Kind::op && (!part.variables.empty() || part.shares);
  return is_layer ? Meaning::scores : Meaning::unknown;
}

/// Whether it only moves, drops or pools the elements of its first operand.
bool keeps_meaning(const LayerInstance& part) {
  const std::string& op = part.origin->op;
  return is_one_of(part,
                   " identity detach reshape flatten squeeze unsqueeze permute transpose "
                   "narrow select slice chunk split expand flip interpolate mean amax ") ||
         (part.kind == LayerInstance::Kind::op &&
          (op.starts_with("dropout") || op.find("_pool") != op.npos));
}

/// Scores stay scores when they are summed, scaled by a number or added to other scores.
bool keeps_scores(const std::vector<LayerInstance>& parts, const LayerInstance& part) {
  if (!is_one_of(part, " add sub mul div sum ") || part.inputs.empty()) return false;
  return part.inputs.size() == 1 || meaning_of(parts[part.inputs[1].part]) == Meaning::scores;
}

}  // namespace

std::optional<Misfit> find_misfit(const std::vector<LayerInstance>& parts, std::string_view loss,
                                  size_t operand) {
  if (std::ranges::count(misreadings, loss, &Misreading::loss) == 0) return std::nullopt;
  size_t source = operand;
  bool passed_formula = false;
  while (!parts[source].inputs.empty()) {
    const bool is_formula = keeps_scores(parts, parts[source]);
    if (!is_formula && !keeps_meaning(parts[source])) break;
    passed_formula |= is_formula;
    source = parts[source].inputs[0].part;
  }
  Meaning given = meaning_of(parts[source]);
  if (passed_formula && given != Meaning::scores) return std::nullopt;
  if (given == Meaning::activations) given = Meaning::scores;
  for (const Misreading& misreading : misreadings) {
    if (misreading.loss == loss && misreading.given == given)
      return Misfit{source, misreading.help};
  }
  return std::nullopt;
}

}  // namespace dagweft::validator
