#pragma once

#include <dagweft/backend/onednn/memory/variables.hpp>
#include <dagweft/backend/onednn/plan.hpp>

namespace dagweft::onednn {

/// Chooses layouts, fuses nodes and picks kernels for a prepared graph.
Plan lower(const Graph& graph, Variables& variables, const BackendOptions& options);

}  // namespace dagweft::onednn
