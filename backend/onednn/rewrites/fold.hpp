#pragma once

#include <dagweft/ir/graph.hpp>

namespace dagweft::onednn {

/// Moves fixed per-channel shifts and scales into the fixed convolution or linear layer before
/// them. That is batch norm, in inference and in a frozen trunk.
Graph fold_into_weights(const Graph& graph);

}  // namespace dagweft::onednn
