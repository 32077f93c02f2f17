#pragma once

#include <functional>

#include <dagweft/ir/passes/pipeline.hpp>

namespace dagweft {

using KeepWhole = std::function<bool(const Graph&, const Node&)>;

/// Replaces each compound op that is not to be kept by simpler ops, until none is left.
Pass decompose(const KeepWhole& keep);

/// Also replaces those that have no gradient rule of their own. A block's own gradient stays,
/// whatever `keep` says, since its decomposition has another.
Pass decompose_for_gradients(const KeepWhole& keep);

}  // namespace dagweft
