#include <numbers>

#include <dagweft/ir/ops/families.hpp>
#include <dagweft/ir/ops/rules.hpp>

namespace dagweft {

OpDefs function_ops() {
  return {
      float_function("exp", "e to the power of the input.",
                     [](const Backward& b) -> Exprs { return {b.g() * b.y()}; }),
      float_function("expm1", "`exp(input) - 1`, accurate near 0.",
                     [](const Backward& b) -> Exprs { return {b.g() * (b.y() + 1)}; }),
      float_function("log", "The natural logarithm.",
                     [](const Backward& b) -> Exprs { return {b.g() / b.x()}; }),
      float_function("log1p", "`log(1 + input)`, accurate near 0.",
                     [](const Backward& b) -> Exprs { return {b.g() / (b.x() + 1)}; }),
      float_function("sqrt", "The square root.",
                     [](const Backward& b) -> Exprs { return {0.5 * b.g() / b.y()}; }),
      float_function("sin", "The sine of an angle in radians.",
                     [](const Backward& b) -> Exprs { return {b.g() * emit(OpId::cos, {b.x()})}; }),
      float_function(
          "cos", "The cosine of an angle in radians.",
          [](const Backward& b) -> Exprs { return {-b.g() * emit(OpId::sin, {b.x()})}; }),
      float_function("erf", "The error function.",
                     [](const Backward& b) -> Exprs {
                       const Expr bell = emit(OpId::exp, {-1.0 * b.x() * b.x()});
                       return {b.g() * (2 * std::numbers::inv_sqrtpi * bell)};
                     }),
  };
}

}  // namespace dagweft
