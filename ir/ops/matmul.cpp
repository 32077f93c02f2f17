#include <fmt/format.h>

#include <dagweft/ir/ops/families.hpp>
#include <dagweft/ir/ops/rules.hpp>
#include <dagweft/ir/prims.hpp>

namespace dagweft {
namespace {

void require_multipliable(const Call& call, bool fit) {
  require_dtype(call.input(0), DType::float32);
  require_dtype(call.input(1), DType::float32);
  if (fit) return;
  throw OpError(
      fmt::format("cannot multiply {} by {}", to_string(call.shape(0)), to_string(call.shape(1))));
}

Types infer_dense(const Call& call) {
  require_rank_at_least(call.shape(), 1);
  const bool transposed = attr::Dense(call.node).transposed();
  Shape shape = call.shape();
  require_multipliable(call,
                       call.constraints->match(shape.back(), call.shape(1).at(transposed ? 1 : 0)));
  shape.back() = call.shape(1).at(transposed ? 0 : 1);
  return {{shape}};
}

Exprs dense_gradient(const Backward& b) {
  const bool transposed = attr::Dense(b.node).transposed();
  const Expr input_grad = emit(prim::Dense{.transposed = !transposed}, {b.g(), b.inputs[1]});
  const Expr matrix_grad = emit(OpId::dense_weight_grad, {b.x(), b.g()});
  return {input_grad, transposed ? permute(matrix_grad, {1, 0}) : matrix_grad,
          sum(b.g(), axis_range(0, b.g().rank() - 1))};
}

/// The shape of a matmul's operand once its transposition is applied.
Shape oriented(const Call& call, size_t index) {
  Shape shape = call.shape(index);
  require_rank_at_least(shape, 2);
  const attr::BatchedMatmul matmul(call.node);
  if (index == 0 ? matmul.transpose_a() : matmul.transpose_b()) {
    std::swap(shape.end()[-1], shape.end()[-2]);
  }
  return shape;
}

Types infer_batched_matmul(const Call& call) {
  Shape a = oriented(call, 0);
  const Shape b = oriented(call, 1);
  require_multipliable(call, call.constraints->match(a.back(), b.end()[-2]) &&
                                 call.constraints->match(Shape(a.begin(), a.end() - 2),
                                                         Shape(b.begin(), b.end() - 2)));
  a.back() = b.back();
  return {{a}};
}

Exprs batched_matmul_gradient(const Backward& backward) {
  const auto multiply = [](Expr left, bool flip_left, Expr right, bool flip_right) {
    return emit(prim::BatchedMatmul{.transpose_a = flip_left, .transpose_b = flip_right},
                {left, right});
  };
  const Expr a = backward.inputs[0];
  const Expr b = backward.inputs[1];
  const Expr g = backward.g();
  const bool flip_a = attr::BatchedMatmul(backward.node).transpose_a();
  const bool flip_b = attr::BatchedMatmul(backward.node).transpose_b();
  return {flip_a ? multiply(b, flip_b, g, true) : multiply(g, false, b, !flip_b),
          flip_b ? multiply(g, true, a, flip_a) : multiply(a, !flip_a, g, false)};
}

/// A multiply and an add for each pair of an element of `type` and an index of `dim`.
double multiply_adds(const TensorType& type, const Dim& dim) {
  return 2 * static_cast<double>(type.elements()) * static_cast<double>(dim.size);
}

}  // namespace

OpDefs matmul_ops() {
  return {
      {.name = "dense",
       .doc = "Rows [..., k] times one matrix [k, n], plus a bias [n].",
       .inputs = {"input", "matrix", "bias?"},
       .attributes = {Field::boolean("transposed", "The matrix is [n, k].").defaults_to(true)},
       .traits = {.internal = true, .any_batch_axis = true, .sums_over_batch = true},
       .infer = infer_dense,
       .flops = [](const Call& call) { return multiply_adds(call.output(), call.shape().back()); },
       .gradient = dense_gradient},
      {.name = "dense_weight_grad",
       .doc = "The sum [m, n] of the outer products of the rows of [..., m] and [..., n].",
       .inputs = {"left", "right"},
       .traits = {.internal = true, .any_batch_axis = true, .sums_over_batch = true},
       .infer = [](const Call& call) -> Types {
         return {{{call.shape(0).back(), call.shape(1).back()}}};
       },
       .flops = [](const Call& call) { return multiply_adds(call.input(), call.shape(1).back()); }},
      {.name = "batched_matmul",
       .doc = "[..., m, k] times [..., k, n], where the leading axes are equal.",
       .inputs = {"a", "b"},
       .attributes = {Field::boolean("transpose_a", "").defaults_to(false),
                      Field::boolean("transpose_b", "").defaults_to(false)},
       .traits = {.internal = true, .any_batch_axis = true, .sums_over_batch = true},
       .infer = infer_batched_matmul,
       .flops =
           [](const Call& call) { return multiply_adds(call.input(), call.output().shape.back()); },
       .gradient = batched_matmul_gradient},
  };
}

}  // namespace dagweft
