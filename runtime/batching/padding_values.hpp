#pragma once

#include <dagweft/runtime/batching/padded_node.hpp>

namespace dagweft {

/// Works out the facts of an elementwise node's result. Such a node never reads padding.
void follow_elementwise(const PaddedNode& node);

}  // namespace dagweft
