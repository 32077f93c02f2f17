#pragma once

#include <dagweft/ir/model/network.hpp>

namespace dagweft::validator {

/// A part whose result a loss would misread, such as logits where it expects probabilities.
struct Misfit {
  size_t source;
  std::string_view help;
};

/// The place of the operand that an op `loss` may misread.
size_t misreadable_operand(OpId loss);

/// For an op `loss` whose operand at that place is the result of that part.
std::optional<Misfit> find_misfit(const std::vector<LayerInstance>& parts, OpId loss,
                                  size_t operand);

}  // namespace dagweft::validator
