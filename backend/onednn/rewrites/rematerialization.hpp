#pragma once

#include <dagweft/backend/backend.hpp>

namespace dagweft::onednn {

/// The graph with some activations computed again in backward: those that the model marks, those
/// that are cheaper to compute than to fetch, and all within `segments` even stretches of the
/// forward pass.
Graph rematerialize(const Graph& prepared, const BackendOptions& options, int segments);

}  // namespace dagweft::onednn
