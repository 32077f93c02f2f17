#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/ops/families.hpp>
#include <dagweft/ir/ops/rules.hpp>

namespace dagweft {
namespace {

using Gradient = Exprs (*)(const Backward&);

/// Arithmetic on bools counts them, so it gives int32.
Types broadcast_to_number(const Call& call) {
  return {{broadcast_inputs(call), std::max(promoted_dtype(call), DType::int32)}};
}

Types broadcast_to_bool(const Call& call) { return {{broadcast_inputs(call), DType::boolean}}; }

OpDef binary(std::string_view name, std::string_view doc, Types (*infer)(const Call&),
             Gradient gradient = nullptr) {
  return {.name = name,
          .doc = doc,
          .inputs = {"input", "other"},
          .traits = {.elementwise = true},
          .infer = infer,
          .gradient = gradient};
}

OpDef unary(std::string_view name, std::string_view doc, Gradient gradient = nullptr) {
  return {.name = name,
          .doc = doc,
          .traits = {.elementwise = true},
          .infer = broadcast_to_number,
          .gradient = gradient};
}

OpDef comparison(std::string_view name, std::string_view doc) {
  OpDef op = binary(name, doc, broadcast_to_bool).cheap().without_gradient();
  op.traits.comparison = true;
  return op;
}

OpDef addition() {
  OpDef op = binary("add", "`input + other`.", broadcast_to_number,
                    [](const Backward& b) -> Exprs { return {b.g(), b.g()}; })
                 .cheap()
                 .yields(Meaning::arithmetic);
  op.traits.additive = true;
  return op;
}

/// The limits at a zero base or exponent are taken as zero, where the formulas would give NaN.
Exprs pow_gradient(const Backward& b) {
  const Expr base = cast(b.inputs[0], DType::float32);
  const Expr exponent = cast(b.inputs[1], DType::float32);
  const Node& stated = exponent.graph->producer(exponent.value);
  if (stated.is(OpId::full)) {
    const double power = attr::Full(stated).value();
    if (power == 0) return {b.g() * 0};
    return {
        b.g() *
        (power * (power == 2 ? base : emit(OpId::pow, {base, scalar(*base.graph, power - 1)})))};
  }
  const Expr by_base = exponent * emit(OpId::pow, {base, exponent - 1});
  const Expr by_exponent = b.y() * emit(OpId::log, {base});
  return {b.g() * where(compare(OpId::ne, exponent, 0), by_base, 0),
          b.g() * where(compare(OpId::ne, base, 0), by_exponent, 0)};
}

/// The chosen operand takes the gradient, and a tie splits it.
Exprs extremum_gradient(const Backward& b, OpId wins) {
  const Expr first = b.g() * (emit(wins, b.inputs) + 0.5 * emit(OpId::eq, b.inputs));
  return {first, b.g() - first};
}

Types infer_where(const Call& call) {
  require_dtype(call.input(), DType::boolean, "its condition");
  return {{broadcast_inputs(call), promoted_dtype(call)}};
}

OpDefs selection_ops() {
  return {
      {.name = "where",
       .doc = "`input` where the condition holds, and `other` elsewhere.",
       .inputs = {"condition", "input", "other"},
       .traits = {.elementwise = true, .cheap = true},
       .infer = infer_where,
       .gradient = [](const Backward& b) -> Exprs {
         const Expr zero = scalar(*b.g().graph, 0);
         return {{}, where(b.x(), b.g(), zero), where(b.x(), zero, b.g())};
       }},
      {.name = "cast",
       .doc = "Converts to another type. Floats become integers by truncation.",
       .attributes = {Field::text("dtype", "The type to convert to.")
                          .one_of({"float32", "int32", "bool"})
                          .required()},
       .traits = {.elementwise = true, .cheap = true},
       .infer = [](const Call& call) -> Types {
         return {{call.shape(), attr::Cast(call.node).dtype()}};
       },
       .gradient = [](const Backward& b) -> Exprs { return {b.g()}; }},
      {.name = "detach",
       .doc = "The same values, through which no gradient passes.",
       .traits =
           {.view = true, .no_gradient = true, .any_batch_axis = true, .result = Meaning::as_input},
       .infer = same_as_input},
  };
}

}  // namespace

OpDefs arithmetic_ops() {
  OpDefs ops = {
      addition(),
      binary("sub", "`input - other`.", broadcast_to_number,
             [](const Backward& b) -> Exprs { return {b.g(), -b.g()}; })
          .cheap()
          .yields(Meaning::arithmetic),
      binary("mul", "`input * other`.", broadcast_to_number,
             [](const Backward& b) -> Exprs { return {b.g() * b.inputs[1], b.g() * b.x()}; })
          .cheap()
          .yields(Meaning::arithmetic),
      binary("div", "`input / other`, in float32.", broadcast_to_float,
             [](const Backward& b) -> Exprs {
               const Expr first = b.g() / b.inputs[1];
               return {first, -(first * b.y())};
             })
          .yields(Meaning::arithmetic),
      binary("pow", "`input` to the power `other`, in float32.", broadcast_to_float, pow_gradient),
      binary("maximum", "The larger of each pair.", broadcast_to_number,
             [](const Backward& b) { return extremum_gradient(b, OpId::gt); }),
      binary("minimum", "The smaller of each pair.", broadcast_to_number,
             [](const Backward& b) { return extremum_gradient(b, OpId::lt); }),
      unary("neg", "`-input`.", [](const Backward& b) -> Exprs { return {-b.g()}; }).cheap(),
      unary("abs", "The absolute value.",
            [](const Backward& b) -> Exprs { return {b.g() * emit(OpId::sign, {b.x()})}; })
          .cheap(),
      unary("sign", "-1, 0 or 1.").cheap().without_gradient(),
      comparison("eq", "`input == other`."),
      comparison("ne", "`input != other`."),
      comparison("lt", "`input < other`."),
      comparison("le", "`input <= other`."),
      comparison("gt", "`input > other`."),
      comparison("ge", "`input >= other`."),
  };
  for (OpDef& op : selection_ops()) ops.push_back(std::move(op));
  return ops;
}

}  // namespace dagweft
