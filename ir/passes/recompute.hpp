#pragma once

#include <vector>

#include <dagweft/ir/graph.hpp>

namespace dagweft {

/// For each value id, whether backward computes it again rather than have forward keep it.
using Dropped = std::vector<bool>;

/// For each node, the stretch of the forward pass that it is computed again with; 0 for none.
using Segments = std::vector<size_t>;

/// The nodes and blocks that the model marks with `recompute`.
Segments marked_segments(const Graph& graph);

/// Cuts the forward pass into `count` stretches that keep about equally much, at places that few
/// activations cross. The last stretch is not recomputed, since backward starts with it.
Segments even_segments(const Graph& graph, int count);

/// Adds the activations that never leave their segment. Statistics of the batch are kept, and
/// randomness is a function of the step, so computing them again changes nothing.
void drop_inner_activations(const Graph& graph, const Segments& segments, Dropped& dropped);

/// Repeats the nodes of dropped values just before backward first reads them. Running `cse`
/// afterwards would undo it.
Graph recompute(const Graph& graph, const Dropped& dropped);

}  // namespace dagweft
