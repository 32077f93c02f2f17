#pragma once

#include <dagweft/interop/import/repeats/listing.hpp>

namespace dagweft::importer {

/// The same sections of a model, with each set of equal layers written once, as a block. A chain of
/// them is one node with `repeat`; otherwise each is a node. The names of weights, inputs and
/// outputs stay. The arguments are as for a `Listing`.
Object with_layers_as_blocks(const Object& sections, const Names& weight_holders,
                             const Names& outer_paths = {});

}  // namespace dagweft::importer
