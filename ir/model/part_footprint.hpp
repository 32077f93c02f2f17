#pragma once

#include <dagweft/ir/model/network.hpp>

namespace dagweft {

/// Of a part, with all that it holds.
struct PartFootprint {
  int depth = 0;  ///< The blocks and repeats around it.
  int64_t parameters = 0;
  double flops = 0;  ///< Forward, for a batch.
};

/// For each of the network's parts.
std::vector<PartFootprint> part_footprints(const Network& network);

}  // namespace dagweft
