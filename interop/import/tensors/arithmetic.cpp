#include <dagweft/interop/import/tensors/arithmetic.hpp>

#include <algorithm>
#include <utility>

#include <dagweft/interop/import/tensors/folding.hpp>
#include <dagweft/interop/import/tensors/movement.hpp>
#include <dagweft/interop/import/tensors/patterns/patterns.hpp>

namespace dagweft::importer {

ImportedTensor elementwise(OpId op, const ImportedTensors& operands, Object attributes) {
  Builder& builder = *operands.at(0).builder;
  const ElementType type = operands.back().type;
  Lengths shape;
  for (const ImportedTensor& operand : operands) {
    const bool is_condition = op == OpId::where && &operand == operands.data();
    if (operand.type != (is_condition ? ElementType::boolean : type)) {
      refuse("cannot combine {} with {}", to_string(operand.type), to_string(type));
    }
    shape = broadcast(builder, shape, operand.shape);
  }
  const ElementType result = traits_of(op).comparison ? ElementType::boolean : type;
  if (std::optional<ConstantValue> values = fold(op, operands, shape)) {
    return builder.known(result, shape, std::move(*values));
  }
  return recovered(builder.emit({op, operands, std::move(attributes)}, result, shape));
}

ImportedTensor like(const ImportedTensor& x, double value) {
  return x.builder->scalar(x.type, value);
}

ImportedTensor compare(OpId comparison, const ImportedTensor& x, double value) {
  return elementwise(comparison, {x, like(x, value)});
}

ImportedTensor where(const ImportedTensor& condition, const ImportedTensor& a,
                     const ImportedTensor& b) {
  // One truth for all elements decides now, whatever the operands are.
  if (const std::optional<double> truth = condition.number(); truth && a.type == b.type) {
    const ImportedTensor& other = *truth != 0 ? b : a;
    return expand(*truth != 0 ? a : b, broadcast(*a.builder, condition.shape, other.shape));
  }
  return elementwise(OpId::where, {condition, a, b});
}

ImportedTensor operator+(const ImportedTensor& a, const ImportedTensor& b) {
  return elementwise(OpId::add, {a, b});
}
ImportedTensor operator-(const ImportedTensor& a, const ImportedTensor& b) {
  return elementwise(OpId::sub, {a, b});
}
ImportedTensor operator*(const ImportedTensor& a, const ImportedTensor& b) {
  return elementwise(OpId::mul, {a, b});
}
ImportedTensor operator/(const ImportedTensor& a, const ImportedTensor& b) {
  return elementwise(OpId::div, {a, b});
}
ImportedTensor operator+(const ImportedTensor& a, double b) { return b == 0 ? a : a + like(a, b); }
ImportedTensor operator*(const ImportedTensor& a, double b) { return b == 1 ? a : a * like(a, b); }
ImportedTensor operator/(const ImportedTensor& a, double b) { return b == 1 ? a : a / like(a, b); }

ImportedTensor scaled_and_shifted(ImportedTensor x, const ImportedTensor& scale,
                                  const ImportedTensor& shift) {
  if (scale && !scale.is_fixed_at(1)) x = x * scale;
  return shift && !shift.is_fixed_at(0) ? x + shift : x;
}

ImportedTensor detach(const ImportedTensor& x) { return emit({OpId::detach, {x}}, x.shape); }

ImportedTensor from_start(const ImportedTensor& indices, const SymInt& length) {
  const auto is_negative = [](int64_t index) { return index < 0; };
  if (indices.is_constant() && std::ranges::none_of(indices.known->integers, is_negative)) {
    return indices;
  }
  if (const Step* counting = indices.made_by(OpId::arange);
      counting && counting->attributes.size() == 1)
    return indices;
  if (indices.made_by(OpId::topk, 1)) return indices;
  // An index that stays an expansion lets gathers and scatters move whole rows.
  if (const Step* spread = indices.made_by(OpId::expand);
      spread && !spread->inputs[0].made_by(OpId::expand))
    return expand(from_start(spread->inputs[0], length), indices.shape);
  return where(compare(OpId::lt, indices, 0),
               indices + cast(indices.builder->whole(length), indices.type), indices);
}

Lengths reduced_shape(const ImportedTensor& x, const Sizes& axes, bool keepdim) {
  Lengths shape;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const bool is_reduced = std::ranges::binary_search(axes, axis);
    if (!is_reduced || keepdim) shape.push_back(is_reduced ? 1 : x.shape[axis]);
  }
  return shape;
}

ImportedTensor reduce(OpId op, const ImportedTensor& x, const Sizes& axes, bool keepdim) {
  if (axes.empty()) return x;
  Step step{op, {x}, {{"dim", axes}}};
  if (keepdim) step.attributes.set("keepdim", true);
  return emit(std::move(step), reduced_shape(x, axes, keepdim));
}

ImportedTensor linear(const ImportedTensor& x, const ImportedTensor& weight) {
  if (!x.builder->common(x.dim(-1), weight.dim(1))) {
    refuse("has {} features, but weights for {}", to_string(x.dim(-1)), to_string(weight.dim(1)));
  }
  Lengths shape = x.shape;
  shape.back() = weight.dim(0);
  const Object attributes = {{"out_features", written(weight.dim(0))}, {"bias", false}};
  return emit({OpId::linear, {x}, attributes, {{"weight", weight}}}, shape);
}

ImportedTensor matmul(const ImportedTensor& a, const ImportedTensor& b) {
  if (b.can_be_weight() && b.rank() == 2 && a.dim(-1).fixed()) return linear(a, transposed(b));
  if (!a.builder->common(a.dim(-1), b.dim(b.rank() == 1 ? 0 : -2))) {
    refuse("cannot multiply {} by {}", to_string(a.shape), to_string(b.shape));
  }
  const auto leading = [](const ImportedTensor& x) {
    return Lengths(x.shape.begin(), x.shape.end() - std::min<int64_t>(x.rank(), 2));
  };
  Lengths shape = broadcast(*a.builder, leading(a), leading(b));
  if (a.rank() > 1) shape.push_back(a.dim(-2));
  if (b.rank() > 1) shape.push_back(b.dim(-1));
  return recovered(emit({OpId::matmul, {a, b}}, shape));
}

}  // namespace dagweft::importer
