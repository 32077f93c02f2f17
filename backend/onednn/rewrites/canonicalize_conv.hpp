#pragma once

#include <dagweft/ir/graph.hpp>

namespace dagweft::onednn {

/// Rewrites the convolutions that oneDNN runs badly as ones that it runs well.
Graph canonicalize_convolutions(const Graph& graph);

}  // namespace dagweft::onednn
