#pragma once

#include <dagweft/ir/graph.hpp>

namespace dagweft {

/// By position, whether a node takes part in computing any of those values.
std::vector<bool> live_nodes(const Graph& graph, const std::vector<Value>& results);

/// Drops every node that no output or update depends on, inputs and variables too.
Graph remove_dead_nodes(const Graph& graph);

/// Computes once what equal nodes would compute from the same inputs. Random nodes stay apart, and
/// a cast that changes nothing is its input.
Graph merge_equal_nodes(const Graph& graph);

/// Turns `max_pool(relu(x))` into `relu(max_pool(x))`, which has the same values and gradients, and
/// leaves relu a fraction of the elements.
Graph pool_before_relu(const Graph& graph);

}  // namespace dagweft
