#include <algorithm>

#include <dagweft/interop/export/rules.hpp>

namespace dagweft::interop::exporter {
namespace {

using OpNames = std::initializer_list<std::pair<OpId, const char*>>;

OnnxValues operands_as(const Use& use, DType dtype) {
  OnnxValues operands;
  for (size_t index = 0; index < use.inputs.size(); ++index) {
    operands.push_back(use.input_as(index, dtype));
  }
  return operands;
}

OnnxValue float_operand(const Use& use) { return use.input_as(0, DType::float32); }

OnnxValue comparison(const Use& use, std::string_view op) {
  return call(op, operands_as(use, std::max({use.type(0).dtype, use.type(1).dtype, DType::int32})));
}

OnnxValues export_mul(const Use& use) {
  if (OnnxValue mean = as_mean(use)) return {mean};
  return {call("Mul", operands_as(use, use.result().dtype))};
}

/// ONNX Runtime has no `Where` for bool operands.
OnnxValues export_where(const Use& use) {
  const DType dtype = std::max(use.result().dtype, DType::int32);
  const OnnxValue chosen = call("Where", {use.x(), use.input_as(1, dtype), use.input_as(2, dtype)});
  return {dtype == use.result().dtype ? chosen : cast(chosen, DType::boolean)};
}

/// As `tanh(x / 2) * (exp(x) + 1)`, which stays accurate near 0.
OnnxValues export_expm1(const Use& use) {
  const OnnxValue x = float_operand(use);
  return {call("Mul", {call("Tanh", {call("Mul", {x, use.number(0.5)})}),
                       call("Add", {call("Exp", {x}), use.number(1)})})};
}

/// Uses three terms of the series near 0, where `1 + x` would lose precision.
OnnxValues export_log1p(const Use& use) {
  const OnnxValue x = float_operand(use);
  OnnxValue series = call("Mul", {x, use.number(1.0 / 3)});
  for (const double coefficient : {-0.5, 1.0}) {
    series = call("Mul", {x, call("Add", {series, use.number(coefficient)})});
  }
  return {call("Where", {call("Less", {call("Abs", {x}), use.number(0.01)}), series,
                         call("Log", {call("Add", {x, use.number(1)})})})};
}

OnnxValues export_softplus(const Use& use) {
  // From 17 on, softplus is `x` to the last bit, so such a threshold changes nothing.
  if (use["beta"].number() != 1 || use["threshold"].number() < 17) return {};
  return {call("Softplus", {float_operand(use)})};
}

OnnxValues export_prelu(const Use& use) {
  const int64_t count = use["num_parameters"].integer();
  Sizes slopes(count == 1 ? std::min<int64_t>(use.type().rank(), 1) : use.type().rank() - 1, 1);
  if (count > 1) slopes[0] = count;
  return {call("PRelu", {float_operand(use), reshape_fixed(use.weight("weight"), slopes)})};
}

OnnxValues export_clamp(const Use& use) {
  const DType dtype = use.result().dtype;
  // ONNX's default bound is the largest finite number, which would clip infinity, so both bounds
  // are always given.
  const auto bound = [&](std::string_view name, double sign) {
    if (!use[name].is_null()) return use.builder().scalar(use[name].number(), dtype);
    return dtype == DType::float32 ? use.number(sign * std::numeric_limits<double>::infinity())
                                   : OnnxValue();
  };
  return {call("Clip", {use.input_as(0, dtype), bound("min", -1), bound("max", 1)})};
}

/// ONNX's `op`, whose attribute `theirs`, if any, is the layer's `ours`.
Rule activation(const char* op, const char* theirs = nullptr, const char* ours = nullptr) {
  return [=](const Use& use) -> OnnxValues {
    Object attributes;
    if (theirs) attributes.set(theirs, use[ours].is_text() ? use[ours] : Json(use[ours].number()));
    return {call(op, {float_operand(use)}, attributes)};
  };
}

void add_activation_rules(Rules& rules) {
  rules.layers.insert({
      {OpId::gelu, activation("Gelu", "approximate", "approximate")},
      {OpId::leaky_relu, activation("LeakyRelu", "alpha", "negative_slope")},
      {OpId::elu, activation("Elu", "alpha", "alpha")},
      {OpId::softplus, export_softplus},
      {OpId::prelu, export_prelu},
      {OpId::clamp, export_clamp},
  });
  for (const auto& [ours, theirs] : OpNames{{OpId::mish, "Mish"},
                                            {OpId::hardswish, "HardSwish"},
                                            {OpId::selu, "Selu"},
                                            {OpId::tan, "Tan"},
                                            {OpId::sinh, "Sinh"},
                                            {OpId::cosh, "Cosh"},
                                            {OpId::atanh, "Atanh"}}) {
    rules.layers[ours] = activation(theirs);
  }
  rules.layers[OpId::relu6] = [](const Use& use) -> OnnxValues {
    return {call("Clip", {float_operand(use), use.number(0), use.number(6)})};
  };
  rules.layers[OpId::hardsigmoid] = [](const Use& use) -> OnnxValues {
    return {call("HardSigmoid", {float_operand(use)}, {{"alpha", 1.0 / 6}})};
  };
}

/// ONNX's `op`, on operands of the result's type.
Rule promoting(const char* op) {
  return [op](const Use& use) -> OnnxValues {
    return {call(op, operands_as(use, use.result().dtype))};
  };
}

void add_discrete_rules(Rules& rules) {
  for (const auto& [ours, theirs] : OpNames{{OpId::logical_not, "Not"},
                                            {OpId::logical_and, "And"},
                                            {OpId::logical_or, "Or"},
                                            {OpId::remainder, "Mod"}}) {
    rules.layers[ours] = promoting(theirs);
  }
  for (const auto& [ours, theirs] :
       OpNames{{OpId::floor, "Floor"}, {OpId::ceil, "Ceil"}, {OpId::round, "Round"}}) {
    rules.layers[ours] = [round = promoting(theirs)](const Use& use) {
      return use.type().dtype == DType::float32 ? round(use) : OnnxValues();
    };
  }
  rules.layers[OpId::floor_divide] = [](const Use& use) -> OnnxValues {
    return {floor_divide(use.x(), use.input(1))};
  };
}

}  // namespace

void add_elementwise_rules(Rules& rules) {
  for (const auto& [ours, theirs] : OpNames{{OpId::add, "Add"},
                                            {OpId::sub, "Sub"},
                                            {OpId::div, "Div"},
                                            {OpId::pow, "Pow"},
                                            {OpId::maximum, "Max"},
                                            {OpId::minimum, "Min"},
                                            {OpId::neg, "Neg"},
                                            {OpId::abs, "Abs"},
                                            {OpId::sign, "Sign"},
                                            {OpId::exp, "Exp"},
                                            {OpId::log, "Log"},
                                            {OpId::sqrt, "Sqrt"},
                                            {OpId::sin, "Sin"},
                                            {OpId::cos, "Cos"},
                                            {OpId::erf, "Erf"},
                                            {OpId::relu, "Relu"},
                                            {OpId::tanh, "Tanh"},
                                            {OpId::sigmoid, "Sigmoid"},
                                            {OpId::gelu, "Gelu"}}) {
    rules.ops[ours] = promoting(theirs);
  }
  for (const auto& [ours, theirs] : OpNames{{OpId::eq, "Equal"},
                                            {OpId::lt, "Less"},
                                            {OpId::le, "LessOrEqual"},
                                            {OpId::gt, "Greater"},
                                            {OpId::ge, "GreaterOrEqual"}}) {
    rules.ops[ours] = [op = theirs](const Use& use) -> OnnxValues { return {comparison(use, op)}; };
  }
  rules.ops.insert({
      {OpId::ne,
       [](const Use& use) -> OnnxValues { return {call("Not", {comparison(use, "Equal")})}; }},
      {OpId::cast, [](const Use& use) { return operands_as(use, use.result().dtype); }},
      {OpId::mul, export_mul},
      {OpId::where, export_where},
      {OpId::expm1, export_expm1},
      {OpId::log1p, export_log1p},
  });
  add_activation_rules(rules);
  add_discrete_rules(rules);
}

}  // namespace dagweft::interop::exporter
