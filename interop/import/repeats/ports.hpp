#pragma once

#include <dagweft/interop/import/repeats/matching.hpp>

namespace dagweft::importer {

using Edge = Listing::Edge;
using Edges = std::vector<Edge>;

/// What enters and leaves a set of copies. An output's `entry` is a position within a copy.
struct BlockPorts {
  std::vector<Edges> inputs;  ///< Each has the source for every copy.
  Edges outputs;
};

BlockPorts ports_of(const Listing& listing, const Copies& set);

/// The ports as `repeat` needs them, if it can chain the copies: each output becomes the next
/// copy's input of the same place, and all copies have the same further inputs.
std::optional<BlockPorts> chained(const Listing& listing, const Copies& set,
                                  const BlockPorts& ports);

/// What each copy's entry at that position reads in that slot.
Edges sources_of(const Listing& listing, const Copies& set, size_t position, size_t slot);

/// The positions in the order of the first copy.
std::vector<size_t> ordered_positions(const Copies& set);

}  // namespace dagweft::importer
