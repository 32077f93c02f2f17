#pragma once

#include <dagweft/ir/model/network.hpp>

namespace dagweft::validator {

/// A part whose result a loss would misread, such as logits where it expects probabilities.
struct Misfit {
  size_t source;
  std::string_view help;
};

/// For an op `loss` whose first operand is the result of that part.
std::optional<Misfit> find_misfit(const std::vector<LayerInstance>& parts, OpId loss,
                                  size_t operand);

}  // namespace dagweft::validator
