#include <dagweft/ir/expr.hpp>

#include <numeric>

#include <dagweft/ir/array.hpp>
#include <dagweft/ir/op.hpp>
#include <dagweft/ir/prims.hpp>

namespace dagweft {
namespace {

Expr full_of_ratio(Graph& graph, const Dim& above, const Dim& below, double factor, DType dtype) {
  prim::Full full{.value = value_of_ratio(above, below, factor), .shape = Shape(), .dtype = dtype};
  if (!above.fixed() || !below.fixed()) {
    full.ratio = Shape{above, below};
    full.factor = factor;
  }
  return emit_all(graph, full)[0];
}

}  // namespace

Exprs exprs_of(Graph& graph, const std::vector<Value>& values) {
  Exprs exprs;
  exprs.reserve(values.size());
  for (const Value value : values) exprs.push_back({&graph, value});
  return exprs;
}

Exprs emit_all(Graph& graph, OpId op, const Exprs& inputs, Object attributes) {
  Node node{.op = &graph_op(op), .attributes = std::move(attributes)};
  for (const Expr operand : inputs) {
    if (operand) node.inputs.push_back(operand.value);
  }
  return exprs_of(graph, graph.append(std::move(node)).outputs);
}

Expr emit(OpId op, const Exprs& inputs, Object attributes) {
  return emit_all(*inputs.at(0).graph, op, inputs, std::move(attributes))[0];
}

Expr full(Graph& graph, const TensorType& type, double value) {
  return emit_all(graph, prim::Full{.value = value, .shape = type.shape, .dtype = type.dtype})[0];
}

Expr scalar(Graph& graph, double value) { return full(graph, {}, value); }

Expr ratio(Graph& graph, const Dim& above, const Dim& below, double factor) {
  return full_of_ratio(graph, above, below, factor, DType::float32);
}

double value_of_ratio(const Dim& above, const Dim& below, double factor) {
  return factor * (static_cast<double>(above.size) / static_cast<double>(below.size));
}

Expr length_scalar(Graph& graph, const Dim& length, DType dtype) {
  return full_of_ratio(graph, length, 1, 1, dtype);
}

Expr constant(Graph& graph, Array values) {
  const Node& node = graph.append(
      {.op = &graph_op(OpId::constant), .data = std::make_shared<const Array>(std::move(values))});
  return {&graph, node.outputs[0]};
}

Expr positions(Graph& graph, const Dim& length) {
  return emit(OpId::positions, {full(graph, {{length}}, 0)});
}

Expr input(Graph& graph, std::string_view name, const TensorType& type) {
  return emit_all(graph, prim::Input{.name = name, .shape = type.shape, .dtype = type.dtype})[0];
}

Expr operator-(Expr x) { return emit(OpId::neg, {x}); }
Expr operator+(Expr a, Expr b) { return emit(OpId::add, {a, b}); }
Expr operator-(Expr a, Expr b) { return emit(OpId::sub, {a, b}); }
Expr operator*(Expr a, Expr b) { return emit(OpId::mul, {a, b}); }
Expr operator/(Expr a, Expr b) { return emit(OpId::div, {a, b}); }
Expr operator+(Expr a, double b) { return a + scalar(*a.graph, b); }
Expr operator-(Expr a, double b) { return a - scalar(*a.graph, b); }
Expr operator*(Expr a, double b) { return a * scalar(*a.graph, b); }
Expr operator/(Expr a, double b) { return a / scalar(*a.graph, b); }
Expr operator+(double a, Expr b) { return b + a; }
Expr operator-(double a, Expr b) { return scalar(*b.graph, a) - b; }
Expr operator*(double a, Expr b) { return b * a; }
Expr operator/(double a, Expr b) { return scalar(*b.graph, a) / b; }

Expr compare(OpId comparison, Expr a, double b) {
  return emit(comparison, {a, full(*a.graph, {.dtype = a.dtype()}, b)});
}

Expr where(Expr condition, Expr a, Expr b) { return emit(OpId::where, {condition, a, b}); }

Expr where(Expr condition, Expr a, double b) {
  return where(condition, a, full(*a.graph, {.dtype = a.dtype()}, b));
}

Expr cast(Expr x, DType dtype) {
  if (x.dtype() == dtype) return x;
  return emit(prim::Cast{.dtype = dtype}, {x});
}

Expr reshape(Expr x, const Shape& shape) {
  if (x.shape() == shape) return x;
  return emit(prim::Reshape{.shape = shape}, {x});
}

Expr expand(Expr x, const Shape& shape) {
  if (x.shape() == shape) return x;
  return emit(prim::Expand{.shape = shape}, {x});
}

Expr permute(Expr x, const Sizes& axes) {
  if (axes == axis_range(0, x.rank())) return x;
  return emit(prim::Permute{.dims = axes}, {x});
}

Expr slice(Expr x, int64_t axis, const Dim& start, const Dim& end) {
  if (start == 0 && end == x.dim(axis)) return x;
  return emit(prim::Slice{.dim = axis, .start = start, .end = end}, {x});
}

Expr unsqueeze(Expr x, int64_t axis) {
  Shape shape = x.shape();
  shape.insert(shape.begin() + axis, Dim(1));
  return reshape(x, shape);
}

Expr select(Expr x, int64_t axis, const Dim& index) {
  Shape shape = x.shape();
  shape.erase(shape.begin() + axis);
  return reshape(slice(x, axis, index, index + 1), shape);
}

Expr concat(const Exprs& parts, int64_t axis) {
  if (parts.size() == 1) return parts[0];
  return emit(prim::Concat{.dim = axis}, parts);
}

Expr stack(const Exprs& parts, int64_t axis) {
  Exprs layers;
  for (const Expr part : parts) layers.push_back(unsqueeze(part, axis));
  return concat(layers, axis);
}

Expr sum(Expr x, const Sizes& axes, bool keepdim) {
  if (axes.empty()) return x;
  return emit(prim::Sum{.dim = axes, .keepdim = keepdim}, {x});
}

Expr mean(Expr x, const Sizes& axes, bool keepdim) {
  const Expr total = sum(x, axes, keepdim);
  Dim count;
  for (const int64_t axis : axes) count = count * x.dim(axis);
  return total * ratio(*x.graph, 1, count);
}

Expr sum_to(Expr x, const Shape& shape) {
  const int64_t added = x.rank() - std::ssize(shape);
  Sizes axes;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const bool was_one = axis < added || shape[axis - added].is_one();
    if (was_one && !x.dim(axis).is_one()) axes.push_back(axis);
  }
  return reshape(sum(x, axes, true), shape);
}

Sizes axis_range(int64_t first, int64_t last) {
  Sizes axes(std::max<int64_t>(last - first, 0));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

}  // namespace dagweft
