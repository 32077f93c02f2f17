#pragma once

#include <filesystem>

#include <dagweft/runtime/loaded_model.hpp>

// `train.weights_of`: nodes that take their weights from files of their own, as a teacher does.

namespace dagweft {

/// By the node's path, a run or safetensors whose names lack that path.
using NodeWeights = std::map<std::string, std::filesystem::path>;

bool has_own_source(const NodeWeights& sources, const std::string& weight);

/// Throws an Error that lists what a source lacks. Returns warnings, as of unused arrays.
Diagnostics load_node_weights(LoadedModel& loaded, const NodeWeights& sources);

/// Adds what those runs know of the inputs that have their inputs' names, so that each node gets
/// data as it did in its own training. Returns a warning for each input where that cannot be.
Diagnostics inherit_preprocessing(const Network& network, const NodeWeights& sources,
                                  Fitted& inherited);

}  // namespace dagweft
