#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <dagweft/ir/expr.hpp>

namespace dagweft {

/// An equation of `einsum`, with a label for each axis. A label is a letter, or for an axis of
/// `...`, a character below the letters that is the same for the axes that broadcast together.
struct EinsumEquation {
  /// Throws OpError if it is malformed, or does not fit operands of those ranks.
  EinsumEquation(std::string_view written, const Sizes& ranks);

  std::vector<std::string> operands;
  std::string result;
};

Expr einsum(std::string_view equation, const Exprs& operands);

}  // namespace dagweft
