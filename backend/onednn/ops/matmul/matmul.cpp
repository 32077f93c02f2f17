#include <algorithm>

#include <dagweft/backend/onednn/lowering/rules.hpp>
#include <dagweft/backend/onednn/lowering/sharing.hpp>
#include <dagweft/backend/onednn/ops/matmul/products.hpp>
#include <dagweft/backend/onednn/primitives/gemm.hpp>
#include <dagweft/ir/attributes.hpp>

namespace dagweft::onednn {
namespace {

bool is_multiplied_in_backward(const Lowering& lowering, Value weight) {
  return std::ranges::any_of(lowering.uses.readers(weight), [](const Node* reader) {
    return reader->is(OpId::dense) && reader->provenance.phase == Phase::backward;
  });
}

void lower_dense(Lowering& lowering, const Node& node) {
  const BufferView x = lowering.plain(node.inputs[0]);
  const Layout summed_outermost = attr::Dense(node).transposed() ? Layout{1, 0} : Layout{0, 1};
  const Layout summed_innermost = {summed_outermost[1], summed_outermost[0]};
  const int64_t k = x.row_width();
  const int64_t n = lowering.graph.type(node.outputs[0]).shape.back().size;
  // A weight stored as [k, n] needs no transposing. But if threads split the columns, [n, k] is
  // better, since each thread's part is then the rows that it updates, unless those should be its
  // part of the input's gradient. It is also better if `n` would leave the vectors of its gradient
  // part empty. A weight that never changes is reordered to [k, n] once, in the setup.
  const bool follows_input_grad = updates_after_input_grad(lowering.plan, k * n * float_bytes) &&
                                  is_multiplied_in_backward(lowering, node.inputs[1]);
  const bool by_columns =
      (divides_matrix(lowering.plan, x.elements() / k, k, n) && !follows_input_grad) ||
      (n < widest_vector && k > n);
  const BufferView matrix =
      lowering.uses.varies(node.inputs[1])
          ? lowering.as_it_is(node.inputs[1], by_columns ? summed_innermost : summed_outermost)
          : lowering.tensor(node.inputs[1], summed_outermost);
  RowProduct product{x, matrix, !matrix.is_laid_out(summed_outermost)};
  if (node.inputs.size() > 2) product.bias = lowering.plain(node.inputs[2]);
  add_row_product(lowering, node, product);
}

/// Follows a matrix's gradient to its update, and tells whether the updated variable is stored
/// transposed.
bool is_wanted_transposed(const Lowering& lowering, Value gradient) {
  constexpr int longest_way = 32;
  bool flipped = false;
  for (int step = 0; step < longest_way && !lowering.uses.readers(gradient).empty(); ++step) {
    const Node& reader = *lowering.uses.readers(gradient).back();
    gradient = reader.outputs[0];
    if (lowering.graph.type(gradient).rank() != 2) break;
    flipped ^= reader.is(OpId::permute);
    for (const Value operand : reader.inputs) {
      if (!lowering.graph.producer(operand).is(OpId::variable)) continue;
      const std::optional<BufferView> variable = lowering.peek(operand);
      if (variable && variable->rank() == 2) return variable->is_laid_out({0, 1}) == flipped;
    }
  }
  return false;
}

void lower_dense_weight_grad(Lowering& lowering, const Node& node) {
  const BufferView left = lowering.plain(node.inputs[0]);
  const BufferView right = lowering.plain(node.inputs[1]);
  if (is_wanted_transposed(lowering, node.outputs[0])) {
    return add_dense_weight_grad(lowering, node, right, left,
                                 lowering.define(node.outputs[0], {1, 0}));
  }
  add_dense_weight_grad(lowering, node, left, right, lowering.define_plain(node.outputs[0]));
}

void lower_batched_matmul(Lowering& lowering, const Node& node) {
  const int64_t rank = lowering.graph.type(node.outputs[0]).rank();
  const Layout flipped = with_innermost(rank, rank - 2);
  const auto operand = [&](size_t index, bool transpose) {
    // The kernel would transpose `b` at every step, so a fixed one is reordered in the setup.
    const bool is_reordered = index == 1 && transpose && !lowering.uses.varies(node.inputs[1]);
    const BufferView tensor = is_reordered ? lowering.tensor(node.inputs[1], flipped)
                                           : lowering.as_it_is(node.inputs[index]);
    const bool is_flipped = !tensor.is_laid_out(plain_layout(rank)) && tensor.is_laid_out(flipped);
    return std::pair(is_flipped ? tensor : lowering.plain(node.inputs[index]),
                     Matrices{.transposed = is_flipped != transpose});
  };
  const auto [a, a_stack] = operand(0, attr::BatchedMatmul(node).transpose_a());
  const auto [b, b_stack] = operand(1, attr::BatchedMatmul(node).transpose_b());
  const BufferView c = lowering.define_plain(node.outputs[0]);
  const Split split = split_leading(lowering.plan, c, 2, product_work(lowering.graph, node));
  const int64_t count = c.elements() / c.size(-2) / c.size(-1);
  const Gemm whole{.m = c.size(-2),
                   .k = a.elements() / count / c.size(-2),
                   .n = c.size(-1),
                   .a = a_stack,
                   .b = b_stack};
  const auto make = [=, threads = lowering.plan.threads()](int64_t rows) {
    Gemm gemm = whole;
    gemm.count = count / split.extent * rows;
    return make_gemm(gemm, threads).kernel();
  };
  lowering.add(node,
               {.split = split, .operands = {reads(a), reads(b), writes(c)}, .make_kernel = make});
}

}  // namespace

Rules matmul_rules() {
  return {{OpId::dense, lower_dense},
          {OpId::dense_weight_grad, lower_dense_weight_grad},
          {OpId::batched_matmul, lower_batched_matmul}};
}

}  // namespace dagweft::onednn
