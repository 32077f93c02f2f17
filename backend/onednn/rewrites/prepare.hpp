#pragma once

#include <dagweft/ir/graph.hpp>

namespace dagweft::onednn {

/// The same computation in only those ops that have a kernel here.
Graph prepare(const Graph& graph);

}  // namespace dagweft::onednn
