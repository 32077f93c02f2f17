#pragma once

#include <dagweft/data/fitted.hpp>
#include <dagweft/ir/graph.hpp>

namespace dagweft {

/// The scaling whose undoing gives the value as if the `known` ones had never been scaled. There is
/// one where the value only rearranges them, or adds, subtracts or averages elements of one
/// deviation.
std::optional<Scaling> trace_scaling(const Graph& graph, Value value,
                                     const std::map<Value, Scaling>& known);

}  // namespace dagweft
