#pragma once

#include <dagweft/backend/backend.hpp>
#include <dagweft/ir/expr.hpp>

namespace dagweft {

/// One loss over many batches, as if their rows had been one batch.
class LossMean {
 public:
  LossMean(const Graph& graph, Value loss);

  /// The loss, and then each of its weighted terms with its weight.
  static Exprs taps(Expr loss);
  size_t tap_count() const { return sums.size() - 1; }
  /// Those taps are the program's outputs from `first` on.
  void add(const Program& program, size_t first, int64_t rows);
  double value() const;

  /// A weighted sum and its weight for each weighted term of the loss, after a pair for the rest.
  std::vector<double> sums;
};

}  // namespace dagweft
