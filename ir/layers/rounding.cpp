#include <dagweft/ir/layers/common.hpp>
#include <dagweft/ir/layers/families.hpp>

namespace dagweft {
namespace {

/// From 2^23 on, every float is whole. NaN and infinity stay too.
Expr whole_part(Expr x) {
  const Expr is_small = compare(OpId::lt, emit(OpId::abs, {x}), 0x1p23);
  return where(is_small, cast(cast(where(is_small, x, 0), DType::int32), DType::float32), x);
}

Expr round_down(Expr x) { return whole_part(x) - emit(OpId::lt, {x, whole_part(x)}); }
Expr round_up(Expr x) { return whole_part(x) + emit(OpId::gt, {x, whole_part(x)}); }

Expr round_to_even(Expr x) {
  const Expr whole = whole_part(x);
  const Expr rest = emit(OpId::abs, {x - whole});
  const Expr is_odd = emit(OpId::ne, {whole, 2 * whole_part(whole * 0.5)});
  const Expr goes_out = where(is_odd, compare(OpId::ge, rest, 0.5), compare(OpId::gt, rest, 0.5));
  return where(goes_out, whole + emit(OpId::sign, {x}), whole);
}

template <Expr (*round)(Expr)>
Exprs expand_rounding(Layer& layer) {
  if (layer.x().dtype() != DType::float32) return {layer.x()};
  return {round(emit(OpId::detach, {layer.x()}))};
}

/// A quotient in float32 has only 24 bits, so the quotient of its remainder is added as a
/// correction.
Expr floor_quotient(const Layer& layer) {
  for (const Expr operand : layer.inputs) require_dtype(operand.type(), DType::int32);
  const Expr a = layer.input(0);
  const Expr b = layer.input(1);
  const Expr rough = cast(a / b, DType::int32);
  const Expr close = rough + cast((a - rough * b) / b, DType::int32);
  return close - compare(OpId::lt, emit(OpId::sign, {a - close * b}) * emit(OpId::sign, {b}), 0);
}

}  // namespace

OpDefs rounding_layers() {
  return {
      elementwise_layer("floor", "Rounds down.", {}, expand_rounding<round_down>),
      elementwise_layer("ceil", "Rounds up.", {}, expand_rounding<round_up>),
      elementwise_layer("round", "Rounds to the nearest whole number, and a half to the even one.",
                        {}, expand_rounding<round_to_even>),
      pairwise_layer("floor_divide", "`input / other` of integers, rounded down.",
                     [](Layer& layer) -> Exprs { return {floor_quotient(layer)}; }),
      pairwise_layer("remainder", "What `floor_divide` leaves over. It has the sign of `other`.",
                     [](Layer& layer) -> Exprs {
                       return {layer.x() - floor_quotient(layer) * layer.input(1)};
                     }),
  };
}

}  // namespace dagweft
