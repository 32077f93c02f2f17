#pragma once

#include <dagweft/ir/passes/pipeline.hpp>

namespace dagweft {

/// By position, whether a node takes part in computing any of those values.
std::vector<bool> live_nodes(const Graph& graph, const std::vector<Value>& results);

/// Dead code elimination. Drops every node that no output or update depends on, even an input or a
/// variable.
Pass dce();

/// Common subexpression elimination. Merges equal nodes that have the same inputs, unless they are
/// random, and drops casts that change nothing.
Pass cse();

/// Turns `max_pool(relu(x))` into `relu(max_pool(x))`, which has the same values and gradients, and
/// applies relu to fewer elements.
Pass pool_before_relu();

}  // namespace dagweft
