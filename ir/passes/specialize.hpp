#pragma once

#include <optional>

#include <dagweft/ir/graph.hpp>

namespace dagweft {

/// The graph at other sizes of its named dimensions, all of which `sizes` must give. It is the one
/// that validating the model at those sizes, and running the same passes, would give.
///
/// Nothing if the graph does not hold at those sizes: the model refuses them, or a layer has built
/// a size into its nodes. Validating the model at them then gives a graph, or explains the fault.
std::optional<Graph> specialize(const Graph& graph, const DimensionSizes& sizes);

}  // namespace dagweft
