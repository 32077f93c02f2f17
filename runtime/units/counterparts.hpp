#pragma once

#include <dagweft/ir/model/network.hpp>

namespace dagweft {

/// Whether the value follows from random draws and weights alone, and so can be had without data.
bool is_drawn(const Graph& graph, Value value);

/// What stands in the value's place at other uses of the same weights. For a GAN's sample that is
/// the real data, and for a VAE's it is the reconstruction.
std::vector<Value> counterparts_of(const Network& network, Value value);

}  // namespace dagweft
