#pragma once

#include <dagweft/ir/layers/common.hpp>

// Parts that the families of losses share.

namespace dagweft {

Field reduction_field();

/// `x` under `shape` if the two differ only in axes of length 1, and otherwise empty. Losses match
/// their operands so, because a broadcast would give a plausible but wrong number.
Expr matched(Expr x, const Shape& shape);

/// The layer's third input, shaped to multiply `losses`: one weight for each loss or for each
/// sample, or anything that broadcasts. Empty if the layer has no such input.
Expr loss_weights(const Layer& layer, Expr losses);

/// A constant vector with an attribute's numbers, one for each class.
Expr class_vector(const Layer& layer, std::string_view attribute, const Dim& classes);

/// Applies the layer's `reduction`. A mean divides by the sum of `shares`, or by the number of
/// losses if that is empty; where nothing counts, it is 0.
Expr reduce_losses(const Layer& layer, Expr losses, Expr shares = {});

/// The layer's second input as float32, with one element for each of `prediction`.
Expr element_target(const Layer& layer, Expr prediction);

/// In PyTorch some losses divide a weighted sum by the weights' sum, and others by their number.
enum class Divisor { weights, count };
/// Applies the layer's `loss_weights`, and then its `reduction`.
Exprs reduce_elements(const Layer& layer, Expr losses, Divisor divisor);

/// `log(x)`, but `at_zero` with no gradient where `x` is 0.
Expr guarded_log(Expr x, double at_zero);

}  // namespace dagweft
