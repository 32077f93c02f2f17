#pragma once

#include <functional>

#include <dagweft/ir/model/network.hpp>

namespace dagweft {

/// Until data gives a named dimension its size, another stands in, and that may be what a model
/// refuses: its filter may be longer, or its patches may not divide it. Given a network with
/// errors, this looks for sizes that mend them, and returns the network of which most could be
/// built.
Network with_best_stand_ins(Network first, const BuildOptions& options,
                            const std::function<Network(const BuildOptions&)>& build);

}  // namespace dagweft
