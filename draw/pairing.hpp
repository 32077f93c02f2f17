#pragma once

#include <dagweft/ir/model/network.hpp>

namespace dagweft {

/// Which nodes and declarations of two models are versions of each other. Blocks and repeats are
/// looked through, so how a model is divided into those does not matter.
struct Pairing {
  std::vector<std::optional<size_t>> in_after;   ///< By part of the first model.
  std::vector<std::optional<size_t>> in_before;  ///< By part of the second.
};

/// By path. Nodes that were renamed, or whose default names have shifted, pair by op and place.
Pairing pair_parts(const Network& before, const Network& after);

bool holds_parts(const LayerInstance& part);

/// Whether the part's path holds a default name such as `relu_2`, which changes with other nodes.
bool has_default_path(const Network& network, size_t part);

}  // namespace dagweft
