#pragma once

#include <vector>

#include <dagweft/ir/expr.hpp>

// Padding, cropping and flipping.

namespace dagweft {

/// What is added at the ends of an axis. A negative amount crops, and must leave something.
struct Margin {
  int64_t axis;
  int64_t before;
  int64_t after;
};

/// Returns `x` itself if all amounts are 0.
Expr pad(Expr x, const std::vector<Margin>& margins, double value = 0);
/// Of a `pad` node's attributes.
std::vector<Margin> margins_of(const Object& attributes);

}  // namespace dagweft
