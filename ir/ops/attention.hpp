#pragma once

#include <dagweft/ir/expr.hpp>

namespace dagweft {

/// [batch, time, heads * width] to [batch, heads, time, width], and back.
Expr split_heads(Expr x, int64_t heads);
Expr merge_heads(Expr x);

}  // namespace dagweft
