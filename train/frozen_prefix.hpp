#pragma once

#include <dagweft/data/dataset.hpp>
#include <dagweft/runtime/loaded_model.hpp>

namespace dagweft {

/// The last nodes of the network's frozen prefix: the part that gives each sample the same results
/// in every epoch. Empty unless keeping those for `samples` samples saves much and fits in
/// `data.cache_mb`. The network is the model's in training, at the data's sizes.
NodePaths frozen_prefix_ends(const LoadedModel& loaded, const Network& network, const Dataset& data,
                             int64_t samples);

}  // namespace dagweft
