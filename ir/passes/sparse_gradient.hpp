#pragma once

#include <dagweft/ir/expr.hpp>

// The gradient of a table that only sparse embeddings read. Autodiff writes it as a sum of
// `lookup_backward` nodes. These functions read those nodes' operands, and `dce` drops the nodes.

namespace dagweft {

struct SparseGradient {
  Expr rows;    ///< Of a `coalesce`.
  Expr values;  ///< For each of those rows.
};

bool is_sparse(Expr gradient);

/// The most rows that the gradients of that many batches can name. That is the whole table if it
/// depends on any length but the batch's.
int64_t most_rows_named(Expr gradient, int64_t batch_size, int64_t batches);

/// Sums the parts that name the same row. `more_rows` get slots too, up to as many as they are.
SparseGradient coalesced(Expr gradient, Expr more_rows = {});

/// A trainable table that the loss reads through a sparse embedding.
struct SparseTable {
  const Node* variable;
  const Node* lookup;
  /// Some other node that would pass it a dense gradient; null if there is none.
  const Node* dense_reader = nullptr;
};

std::vector<SparseTable> sparse_tables(const Graph& forward, Value loss);

}  // namespace dagweft
