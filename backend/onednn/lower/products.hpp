#pragma once

#include <dagweft/backend/onednn/gemm.hpp>
#include <dagweft/backend/onednn/lower/lowering.hpp>

// The two products of a linear layer, which a pointwise convolution shares.

namespace dagweft::onednn {

/// Rows of `x` times a matrix, in `layout`. The axis innermost in `x` is the one that is summed.
struct RowProduct {
  Tensor x;
  Tensor matrix;
  bool transposed;  ///< The summed axis is innermost in the matrix too.
  std::optional<Tensor> bias;
};

/// Defines the node's result, in the layout of `x`.
void add_row_product(Lowering& lowering, const Node& node, const RowProduct& product);
/// Fills `result` instead, as a step towards the node's own.
void add_row_product(Lowering& lowering, const Node& node, const RowProduct& product,
                     const Tensor& result);

/// The sum of the outer products of the rows of `left` and `right`, into `result`.
void add_outer_sum(Lowering& lowering, const Node& node, const Tensor& left, const Tensor& right,
                   const Tensor& result);

/// The operand `b` of a product that is called many times: packed first, where that spares each
/// call a copy, in which case `gemm` is marked so.
Operand reused_matrix(PlanBuilder& plan, const Tensor& matrix, Gemm& gemm);

}  // namespace dagweft::onednn
