#include <numbers>

#include <dagweft/ir/ops/families.hpp>
#include <dagweft/ir/ops/rules.hpp>

namespace dagweft {
namespace {

OpDef backward_of(std::string_view name, std::string_view operand) {
  return {.name = name,
          .doc = "The gradient of an activation.",
          .inputs = {"gradient", operand},
          .traits = {.elementwise = true, .internal = true},
          .infer = broadcast_to_float};
}

OpDef gelu() {
  OpDef op = float_function(
      "gelu", "`x * P(X <= x)` for a standard normal X.",
      [](const Backward& b) -> Exprs { return {emit(OpId::gelu_backward, {b.g(), b.x()})}; });
  op.traits.internal = true;
  op.decompose = [](const Exprs& inputs, const Object&) -> Exprs {
    const Expr x = inputs[0];
    return {0.5 * x * (1 + emit(OpId::erf, {x * (1 / std::numbers::sqrt2)}))};
  };
  return op;
}

OpDef silu() {
  OpDef op = float_function("silu", "`x * sigmoid(x)`.", [](const Backward& b) -> Exprs {
    return {emit(OpId::silu_backward, {b.g(), b.x()})};
  });
  op.decompose = [](const Exprs& inputs, const Object&) -> Exprs {
    return {inputs[0] * emit(OpId::sigmoid, inputs)};
  };
  return op;
}

OpDef hardsigmoid() {
  OpDef op = float_function("hardsigmoid", "`relu6(x + 3) / 6`.", [](const Backward& b) -> Exprs {
    return {emit(OpId::hardsigmoid_backward, {b.g(), b.x()})};
  });
  op.decompose = [](const Exprs& inputs, const Object&) -> Exprs {
    const Expr x = inputs[0];
    return {where(compare(OpId::ge, x, 3), scalar(*x.graph, 1),
                  where(compare(OpId::le, x, -3), scalar(*x.graph, 0), x * (1.0 / 6) + 0.5))};
  };
  op.traits.internal = true;
  return op;
}

OpDef hardswish() {
  OpDef op = float_function("hardswish", "`x * hardsigmoid(x)`.", [](const Backward& b) -> Exprs {
    return {emit(OpId::hardswish_backward, {b.g(), b.x()})};
  });
  op.traits.internal = true;
  op.decompose = [](const Exprs& inputs, const Object&) -> Exprs {
    return {inputs[0] * emit(OpId::hardsigmoid, inputs)};
  };
  return op;
}

}  // namespace

// The gradients of relu, tanh and sigmoid read the output, not the input, so the op before one can
// take it as a post-op and never store its own result.
OpDefs activation_ops() {
  return {
      float_function(
          "relu", "`max(x, 0)`.",
          [](const Backward& b) -> Exprs { return {emit(OpId::relu_backward, {b.g(), b.y()})}; })
          .cheap()
          .yields(Meaning::activations),
      backward_of("relu_backward", "output"),
      float_function("tanh", "The hyperbolic tangent.",
                     [](const Backward& b) -> Exprs { return {b.g() * (1 - b.y() * b.y())}; })
          .yields(Meaning::activations),
      float_function("sigmoid", "`1 / (1 + exp(-x))`.",
                     [](const Backward& b) -> Exprs { return {b.g() * (b.y() * (1 - b.y()))}; })
          .yields(Meaning::probabilities),
      gelu(),
      backward_of("gelu_backward", "input"),
      silu().yields(Meaning::activations),
      backward_of("silu_backward", "input"),
      hardsigmoid(),
      backward_of("hardsigmoid_backward", "input"),
      hardswish(),
      backward_of("hardswish_backward", "input"),
  };
}

}  // namespace dagweft
