#pragma once

#include <dagweft/ir/graph.hpp>

namespace dagweft {

/// The first thing that is wrong with the graph; empty if nothing is. Appending has run each node's
/// shape rule, so this looks at what no one node can show.
std::string find_graph_fault(const Graph& graph);

}  // namespace dagweft
