#pragma once

#include <dagweft/data/dataset.hpp>
#include <dagweft/ir/graph.hpp>

namespace dagweft {

/// The first node behind those results whose real elements might differ from what it would give for
/// samples without padding. Null if it is proved that there is none.
const Node* first_reader_of_padding(const Graph& graph, const std::vector<Value>& results,
                                    const Padding& padding);

}  // namespace dagweft
