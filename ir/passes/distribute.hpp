#pragma once

#include <dagweft/ir/graph.hpp>

namespace dagweft {

/// The rows of a batch that one rank takes.
struct Share {
  int64_t first = 0;
  int64_t rows = 0;
  int64_t batch_rows = 0;

  /// Shares differ by at most a row, and the lower ranks have the larger ones.
  static Share of(int64_t batch_rows, int rank, int ranks);

  /// No tensor is empty, so a rank without rows computes the first, and its results are left out.
  int64_t computed_rows() const { return rows > 0 ? rows : 1; }
};

/// From a graph for a whole batch to one rank's part of it. Whatever has a batch axis shrinks to
/// the share. Every other value stays the same, because an `all_reduce` follows each sum over the
/// batch.
///
/// The collectives, their sizes and their order are the same for every share. Throws an Error that
/// names the node if samples meet in any way but a sum, a maximum or batch norm's moments.
Graph distribute(const Graph& whole, const Share& share);

/// What each rank puts into the collectives of one run.
struct Traffic {
  int64_t collectives = 0;
  int64_t bytes = 0;
};

Traffic traffic_of(const Graph& graph);

}  // namespace dagweft
