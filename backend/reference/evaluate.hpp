#pragma once

#include <map>
#include <string>

#include <dagweft/backend/reference/tensor.hpp>
#include <dagweft/ir/graph.hpp>

namespace dagweft::reference {

using DoubleTensors = std::map<std::string, DoubleTensor, std::less<>>;

/// The graph with every compound op decomposed.
Graph primitives_only(Graph graph);

/// Every value of a graph of primitives, by id, given its inputs and its variables by name. Nothing
/// is rounded to float32, so finite differences can be taken of it. Throws an Error for an index
/// that is out of range.
std::vector<DoubleTensor> evaluate(const Graph& graph, const DoubleTensors& inputs,
                                   const DoubleTensors& variables);

}  // namespace dagweft::reference
