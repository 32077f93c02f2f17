#pragma once

#include <dagweft/ir/expr.hpp>

namespace dagweft {

/// Zeroes the elements whose uniform draw is under `p`, and scales up the rest.
inline Expr dropped(Expr x, Expr draws, double p) {
  return x * where(compare(OpId::ge, draws, p), scalar(*x.graph, 1 / (1 - p)), 0);
}

}  // namespace dagweft
