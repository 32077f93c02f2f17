#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include <dagweft/ir/graph.hpp>

namespace dagweft {

/// A transformation of a graph, with the name that dumps and errors call it by.
struct Pass {
  std::string_view name;
  std::function<Graph(Graph)> run;
};

using Passes = std::vector<Pass>;

/// Runs the passes in order, and verifies the graph after each. Throws a std::logic_error that
/// names the pass if one breaks it.
///
/// If the environment variable DAGWEFT_DUMP names a folder, the graph is written there as text
/// before the first pass and after each. DAGWEFT_DUMP_AFTER keeps only the passes that it lists.
/// DAGWEFT_DISABLE_PASSES lists passes to skip; it is an Error to list any but an optimization.
Graph run_pipeline(std::string_view name, Graph graph, const Passes& passes);

}  // namespace dagweft
