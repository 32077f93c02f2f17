#include <dagweft/interop/import/tensors/arithmetic.hpp>

#include <algorithm>
#include <array>
#include <utility>

#include <dagweft/interop/import/patterns/patterns.hpp>
#include <dagweft/interop/import/tensors/folding.hpp>
#include <dagweft/interop/import/tensors/movement.hpp>

namespace dagweft::importer {
namespace {

bool is_comparison(std::string_view op) {
  constexpr std::array<std::string_view, 6> comparisons = {"eq", "ne", "lt", "le", "gt", "ge"};
  return std::ranges::count(comparisons, op) > 0;
}

}  // namespace

Tensor elementwise(std::string_view op, const Tensors& operands, Object attributes) {
  Builder& builder = *operands.at(0).builder;
  const ElementType type = operands.back().type;
  Lengths shape;
  for (const Tensor& operand : operands) {
    const bool is_condition = op == "where" && &operand == operands.data();
    if (operand.type != (is_condition ? ElementType::boolean : type)) {
      refuse("cannot combine {} with {}", to_string(operand.type), to_string(type));
    }
    shape = broadcast(builder, shape, operand.shape);
  }
  const ElementType result = is_comparison(op) ? ElementType::boolean : type;
  if (std::optional<Known> values = fold(op, operands, shape)) {
    return builder.known(result, shape, std::move(*values));
  }
  return recovered(builder.emit({std::string(op), operands, std::move(attributes)}, result, shape));
}

Tensor like(const Tensor& x, double value) { return x.builder->scalar(x.type, value); }

Tensor compare(std::string_view comparison, const Tensor& x, double value) {
  return elementwise(comparison, {x, like(x, value)});
}

Tensor where(const Tensor& condition, const Tensor& a, const Tensor& b) {
  // One truth for all elements decides now, whatever the operands are.
  if (const std::optional<double> truth = condition.number(); truth && a.type == b.type) {
    const Tensor& other = *truth != 0 ? b : a;
    return expand(*truth != 0 ? a : b, broadcast(*a.builder, condition.shape, other.shape));
  }
  return elementwise("where", {condition, a, b});
}

Tensor operator+(const Tensor& a, const Tensor& b) { return elementwise("add", {a, b}); }
Tensor operator-(const Tensor& a, const Tensor& b) { return elementwise("sub", {a, b}); }
Tensor operator*(const Tensor& a, const Tensor& b) { return elementwise("mul", {a, b}); }
Tensor operator/(const Tensor& a, const Tensor& b) { return elementwise("div", {a, b}); }
Tensor operator+(const Tensor& a, double b) { return b == 0 ? a : a + like(a, b); }
Tensor operator*(const Tensor& a, double b) { return b == 1 ? a : a * like(a, b); }
Tensor operator/(const Tensor& a, double b) { return b == 1 ? a : a / like(a, b); }

Tensor scaled_and_shifted(Tensor x, const Tensor& scale, const Tensor& shift) {
  if (scale && !scale.is_fixed_at(1)) x = x * scale;
  return shift && !shift.is_fixed_at(0) ? x + shift : x;
}

Tensor detach(const Tensor& x) { return emit({"detach", {x}}, x.shape); }

Tensor from_start(const Tensor& indices, const Length& length) {
  const auto is_negative = [](int64_t index) { return index < 0; };
  if (indices.is_constant() && std::ranges::none_of(indices.known->integers, is_negative)) {
    return indices;
  }
  if (const Step* counting = indices.made_by("arange");
      counting && counting->attributes.size() == 1)
    return indices;
  return where(compare("lt", indices, 0),
               indices + cast(indices.builder->whole(length), indices.type), indices);
}

Lengths reduced_shape(const Tensor& x, const Sizes& axes, bool keepdim) {
  Lengths shape;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const bool is_reduced = std::ranges::binary_search(axes, axis);
    if (!is_reduced || keepdim) shape.push_back(is_reduced ? 1 : x.shape[axis]);
  }
  return shape;
}

Tensor reduce(std::string_view op, const Tensor& x, const Sizes& axes, bool keepdim) {
  if (axes.empty()) return x;
  Step step{std::string(op), {x}, {{"dim", axes}}};
  if (keepdim) step.attributes.set("keepdim", true);
  return emit(std::move(step), reduced_shape(x, axes, keepdim));
}

Tensor linear(const Tensor& x, const Tensor& weight) {
  if (!x.builder->common(x.dim(-1), weight.dim(1))) {
    refuse("has {} features, but weights for {}", to_string(x.dim(-1)), to_string(weight.dim(1)));
  }
  Lengths shape = x.shape;
  shape.back() = weight.dim(0);
  const Object attributes = {{"out_features", written(weight.dim(0))}, {"bias", false}};
  return emit({"linear", {x}, attributes, {{"weight", weight}}}, shape);
}

Tensor matmul(const Tensor& a, const Tensor& b) {
  if (b.can_be_weight() && b.rank() == 2 && a.dim(-1).fixed()) return linear(a, transposed(b));
  if (!a.builder->common(a.dim(-1), b.dim(b.rank() == 1 ? 0 : -2))) {
    refuse("cannot multiply {} by {}", to_string(a.shape), to_string(b.shape));
  }
  const auto leading = [](const Tensor& x) {
    return Lengths(x.shape.begin(), x.shape.end() - std::min<int64_t>(x.rank(), 2));
  };
  Lengths shape = broadcast(*a.builder, leading(a), leading(b));
  if (a.rank() > 1) shape.push_back(a.dim(-2));
  if (b.rank() > 1) shape.push_back(b.dim(-1));
  return recovered(emit({"matmul", {a, b}}, shape));
}

}  // namespace dagweft::importer
