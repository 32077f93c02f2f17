#pragma once

#include <dagweft/ir/model/network.hpp>

namespace dagweft {

/// Those of `train.losses`, or else the one loss. Empty if there is none.
std::vector<Output> losses_of(const Network& network);

/// For each of those, the trainable parameters that its step changes.
std::vector<std::vector<Value>> weights_of_each_loss(const Network& network);

}  // namespace dagweft
