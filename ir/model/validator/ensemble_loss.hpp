#pragma once

#include <dagweft/ir/layer.hpp>

namespace dagweft::validator {

/// The mean of that loss over an ensemble's members, each in place of the layer's first input.
inline Exprs mean_loss_of_members(const OpDef& loss, Layer& layer, Expr members) {
  const int64_t count = members.dim(1).size;
  Expr total;
  for (int64_t member = 0; member < count; ++member) {
    layer.inputs[0] = select(members, 1, member);
    const Expr own = loss.expand(layer)[0];
    total = total ? total + own : own;
  }
  return {total / static_cast<double>(count)};
}

}  // namespace dagweft::validator
