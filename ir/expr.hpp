#pragma once

#include <vector>

#include <dagweft/ir/graph.hpp>

namespace dagweft {

/// A value with the graph that holds it, so that layers, gradients and decompositions read as
/// formulas. An empty Expr stands for an absent operand or gradient.
struct Expr {
  Graph* graph = nullptr;
  Value value;

  explicit operator bool() const { return graph != nullptr; }
  const TensorType& type() const { return graph->type(value); }
  const Shape& shape() const { return type().shape; }
  Constraints& constraints() const { return graph->constraints; }
  DType dtype() const { return type().dtype; }
  int64_t rank() const { return type().rank(); }
  /// A negative axis counts from the end.
  const Dim& dim(int64_t axis) const { return shape().at(axis < 0 ? axis + rank() : axis); }
};

using Exprs = std::vector<Expr>;

/// Appends a node and returns its outputs. Empty operands at the end are left out.
Exprs emit_all(Graph& graph, OpId op, const Exprs& inputs, Object attributes = {});
/// The first output of a node that has an operand to take the graph from.
Expr emit(OpId op, const Exprs& inputs, Object attributes = {});
Exprs exprs_of(Graph& graph, const std::vector<Value>& values);

Expr full(Graph& graph, const TensorType& type, double value);
Expr scalar(Graph& graph, double value);
/// The scalar `factor * above / below`. Its node keeps the formulas, so it holds at all sizes.
Expr ratio(Graph& graph, const Dim& above, const Dim& below, double factor = 1);
double value_of_ratio(const Dim& above, const Dim& below, double factor);
/// The length as a scalar of that type, which likewise holds at all sizes.
Expr length_scalar(Graph& graph, const Dim& length, DType dtype);
Expr constant(Graph& graph, Array values);
/// The int32 vector 0, 1, 2, ... of that length.
Expr positions(Graph& graph, const Dim& length);
Expr input(Graph& graph, std::string_view name, const TensorType& type);

Expr operator-(Expr x);
Expr operator+(Expr a, Expr b);
Expr operator-(Expr a, Expr b);
Expr operator*(Expr a, Expr b);
Expr operator/(Expr a, Expr b);
Expr operator+(Expr a, double b);
Expr operator-(Expr a, double b);
Expr operator*(Expr a, double b);
Expr operator/(Expr a, double b);
Expr operator+(double a, Expr b);
Expr operator-(double a, Expr b);
Expr operator*(double a, Expr b);
Expr operator/(double a, Expr b);
/// `comparison` is `gt`, `eq` or one of their kin.
Expr compare(OpId comparison, Expr a, double b);
Expr where(Expr condition, Expr a, Expr b);
Expr where(Expr condition, Expr a, double b);

// These five return `x` itself where they would change nothing.
Expr cast(Expr x, DType dtype);
Expr reshape(Expr x, const Shape& shape);
Expr expand(Expr x, const Shape& shape);
Expr permute(Expr x, const Sizes& axes);
Expr slice(Expr x, int64_t axis, const Dim& start, const Dim& end);

/// Adds an axis of length 1. Here and in `select`, nothing counts from the end.
Expr unsqueeze(Expr x, int64_t axis);
/// One index of an axis, without that axis.
Expr select(Expr x, int64_t axis, const Dim& index);
/// Returns a single part as it is.
Expr concat(const Exprs& parts, int64_t axis);
/// Joins parts of one shape along a new axis.
Expr stack(const Exprs& parts, int64_t axis);

Expr sum(Expr x, const Sizes& axes, bool keepdim = false);
Expr mean(Expr x, const Sizes& axes, bool keepdim = false);
/// Undoes a broadcast from `shape`.
Expr sum_to(Expr x, const Shape& shape);

/// The axes `first`, `first + 1`, ... before `last`.
Sizes axis_range(int64_t first, int64_t last);

}  // namespace dagweft
