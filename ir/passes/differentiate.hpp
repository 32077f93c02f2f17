#pragma once

#include <vector>

#include <dagweft/ir/expr.hpp>

namespace dagweft {

/// Where backward starts: a value, and the gradient that flows into it.
struct Seed {
  Value value;
  Value gradient;
};

/// Appends the backward pass, and returns the gradient of each target; empty where none reaches it.
/// Nodes that lie on no path from a target to a seed cost nothing. Throws std::logic_error if one
/// that does has neither a gradient rule nor the trait `no_gradient`.
Exprs differentiate(Graph& graph, const std::vector<Seed>& seeds,
                    const std::vector<Value>& targets);

/// For each value id, whether a gradient there would flow on to one of the targets.
std::vector<bool> requires_gradient(const Graph& graph, const std::vector<Value>& targets);

}  // namespace dagweft
