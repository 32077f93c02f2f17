#include <dagweft/ir/layers/common.hpp>
#include <dagweft/ir/layers/families.hpp>

namespace dagweft {
namespace {

Expr truth_of(const Layer& layer, size_t index) { return cast(layer.input(index), DType::boolean); }

/// `(f(x) - f(-x)) / 2`.
Exprs odd_part(const Layer& layer, OpId function) {
  const Expr x = cast(layer.x(), DType::float32);
  return {(emit(function, {x}) - emit(function, {-x})) * 0.5};
}

}  // namespace

OpDefs formula_layers() {
  return {
      elementwise_layer("tan", "The tangent of an angle in radians.", {},
                        [](Layer& layer) -> Exprs {
                          return {emit(OpId::sin, layer.inputs) / emit(OpId::cos, layer.inputs)};
                        }),
      elementwise_layer("sinh", "The hyperbolic sine.", {},
                        [](Layer& layer) { return odd_part(layer, OpId::expm1); }),
      elementwise_layer("cosh", "The hyperbolic cosine.", {},
                        [](Layer& layer) -> Exprs {
                          const Expr x = cast(layer.x(), DType::float32);
                          return {(emit(OpId::exp, {x}) + emit(OpId::exp, {-x})) * 0.5};
                        }),
      elementwise_layer("atanh", "The inverse of `tanh`.", {},
                        [](Layer& layer) { return odd_part(layer, OpId::log1p); }),
      elementwise_layer("logical_not", "Whether the input is false or 0.", {},
                        [](Layer& layer) -> Exprs { return {compare(OpId::eq, layer.x(), 0)}; }),
      pairwise_layer(
          "logical_and", "Whether both are true.",
          [](Layer& layer) -> Exprs { return {where(truth_of(layer, 0), truth_of(layer, 1), 0)}; }),
      pairwise_layer("logical_or", "Whether either is true.",
                     [](Layer& layer) -> Exprs {
                       return {where(compare(OpId::eq, layer.x(), 0), truth_of(layer, 1), 1)};
                     }),
  };
}

}  // namespace dagweft
