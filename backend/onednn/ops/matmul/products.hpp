#pragma once

#include <dagweft/backend/onednn/lowering/lowering.hpp>
#include <dagweft/backend/onednn/primitives/gemm.hpp>

// The two products of a linear layer, which a pointwise convolution shares.

namespace dagweft::onednn {

/// Rows of `x` times a matrix, in `layout`. The axis innermost in `x` is the one that is summed.
struct RowProduct {
  BufferView x;
  BufferView matrix;
  bool transposed;  ///< The summed axis is innermost in the matrix too.
  std::optional<BufferView> bias;
};

/// Defines the node's result, in the layout of `x`.
void add_row_product(Lowering& lowering, const Node& node, const RowProduct& product);
/// The same into `result`, which is an intermediate value of the node.
void add_row_product(Lowering& lowering, const Node& node, const RowProduct& product,
                     const BufferView& result);

/// The sum of the outer products of the rows of `left` and `right`, into `result`.
void add_dense_weight_grad(Lowering& lowering, const Node& node, const BufferView& left,
                           const BufferView& right, const BufferView& result);

/// The operand `b` of a product that is called many times. If packing it beforehand saves each call
/// a copy, this adds a task that does so, and sets `gemm.packed`.
TaskOperand reused_matrix(PlanBuilder& plan, const BufferView& matrix, Gemm& gemm);

/// Whether a thread should update the rows of a weight that it has just read for the input's
/// gradient. Many threads wait for main memory in an update, and that product hides the wait.
bool updates_after_input_grad(const PlanBuilder& plan, int64_t weight_bytes);

}  // namespace dagweft::onednn
