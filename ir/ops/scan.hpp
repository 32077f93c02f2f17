#pragma once

#include <dagweft/ir/expr.hpp>

namespace dagweft {

/// Combines each element by the binary `op` with all those before it along an axis.
Expr accumulate_along(Expr x, int64_t axis, OpId op);

}  // namespace dagweft
