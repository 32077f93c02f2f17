#include <cmath>

#include <dagweft/interop/import/ops/rule.hpp>

namespace dagweft::importer {
namespace {

/// Before opset 7, `axis` may say where the second operand's axes start.
ImportedTensors operand_pair(const Use& use) {
  if (!use.flag("broadcast") || !use.has("axis")) return {use.x(), use.input(1)};
  return {use.x(),
          with_trailing_axes(use.input(1), use.x().rank() - use.x().axis(use.integer("axis")))};
}

Rule binary_rule(std::string_view onnx_op, Takes takes, OpId op) {
  return {onnx_op, takes, "axis broadcast",
          [op](const Use& use) { return elementwise(op, operand_pair(use)); }};
}

ImportedTensor combined(const Use& use, OpId op) {
  ImportedTensor result = use.x();
  for (size_t index = 1; index < use.size(); ++index)
    result = elementwise(op, {result, use.input(index)});
  return result;
}

bool is_never_negative(const ImportedTensor& x) {
  for (int64_t index = 0; x.known && index < x.known->size(); ++index) {
    if (!x.known->length(index).is_at_least(0)) return false;
  }
  return x.known != nullptr;
}

/// ONNX rounds a quotient of integers towards zero.
ImportedTensor truncated_quotient(const ImportedTensor& a, const ImportedTensor& b) {
  ImportedTensor rounded_down = elementwise(OpId::floor_divide, {a, b});
  if (is_never_negative(a) && is_never_negative(b)) return rounded_down;
  const ImportedTensor was_rounded = compare(OpId::ne, a - rounded_down * b, 0);
  return rounded_down +
         cast(elementwise(OpId::logical_and, {compare(OpId::lt, rounded_down, 0), was_rounded}),
              a.type);
}

ImportedTensor translate_div(const Use& use) {
  const ImportedTensors pair = operand_pair(use);
  return is_real(pair[0].type) ? pair[0] / pair[1] : truncated_quotient(pair[0], pair[1]);
}

ImportedTensor translate_mod(const Use& use) {
  const ImportedTensor& a = use.x();
  const ImportedTensor& b = use.input(1);
  if (is_real(a.type)) refuse("is not supported on floats");
  return use.flag("fmod") ? a - truncated_quotient(a, b) * b : elementwise(OpId::remainder, {a, b});
}

ImportedTensor translate_pow(const Use& use) {
  const ImportedTensors pair = operand_pair(use);
  if (is_real(pair[0].type)) return elementwise(OpId::pow, {pair[0], cast(pair[1], pair[0].type)});
  const double power = pair[1].number().value_or(0);
  if (power < 1 || power > 31 || power != std::trunc(power)) {
    refuse("needs a constant exponent from 1 to 31 for integers");
  }
  ImportedTensor result = expand(pair[0], pair[1].shape);
  for (int factors = 1; factors < power; ++factors) result = result * pair[0];
  return result;
}

ImportedTensor translate_is_inf(const Use& use) {
  const bool positive = use.flag("detect_positive", true);
  const bool negative = use.flag("detect_negative", true);
  if (positive && negative) return compare(OpId::eq, elementwise(OpId::abs, {use.x()}), INFINITY);
  return compare(positive || negative ? OpId::eq : OpId::lt, use.x(),
                 positive ? INFINITY : -INFINITY);
}

}  // namespace

Rule unary_rule(std::string_view onnx_op, Takes takes, OpId op) {
  return {onnx_op, takes, "", [op](const Use& use) { return elementwise(op, {use.x()}); }};
}

Rules arithmetic_rules() {
  using enum Takes;
  return {
      binary_rule("Add", numbers, OpId::add),
      binary_rule("Sub", numbers, OpId::sub),
      binary_rule("Mul", numbers, OpId::mul),
      binary_rule("Equal", held, OpId::eq),
      binary_rule("Less", held, OpId::lt),
      binary_rule("LessOrEqual", held, OpId::le),
      binary_rule("Greater", held, OpId::gt),
      binary_rule("GreaterOrEqual", held, OpId::ge),
      binary_rule("And", truths, OpId::logical_and),
      binary_rule("Or", truths, OpId::logical_or),
      binary_rule("Xor", truths, OpId::ne),
      unary_rule("Not", truths, OpId::logical_not),
      unary_rule("Neg", numbers, OpId::neg),
      unary_rule("Abs", numbers, OpId::abs),
      unary_rule("Sign", numbers, OpId::sign),
      {"Div", numbers, "axis broadcast", translate_div},
      {"Mod", numbers, "fmod", translate_mod},
      {"Pow", numbers, "axis broadcast", translate_pow},
      {"Reciprocal", floats, "", [](const Use& use) { return like(use.x(), 1) / use.x(); }},
      {"Max", held, "", [](const Use& use) { return combined(use, OpId::maximum); }},
      {"Min", held, "", [](const Use& use) { return combined(use, OpId::minimum); }},
      {"Sum", floats, "", [](const Use& use) { return combined(use, OpId::add); }},
      {"Mean", floats, "",
       [](const Use& use) { return combined(use, OpId::add) / static_cast<double>(use.size()); }},
      {"IsNaN", held, "", [](const Use& use) { return elementwise(OpId::ne, {use.x(), use.x()}); }},
      {"IsInf", floats, "detect_negative detect_positive", translate_is_inf},
      {"Where", held, "",
       [](const Use& use) { return where(use.x(), use.input(1), use.input(2)); }},
      {"Cast", any, "to saturate round_mode",
       [](const Use& use) { return cast(use.x(), static_cast<ElementType>(use.integer("to"))); }},
      {"CastLike", any, "saturate round_mode",
       [](const Use& use) { return cast(use.x(), use.input(1).type); }},
  };
}

}  // namespace dagweft::importer
