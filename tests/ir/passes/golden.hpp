#pragma once

// Golden tests: golden/NAME.txt holds a graph before and after a pass. After a deliberate change,
// run the tests with DAGWEFT_UPDATE_EXPECTED=1 and read the difference.
//
// Compilers evaluate the operands of `f(x) + g(x)` in different orders, and so emit its nodes in
// different orders. A golden test must keep to ops whose rules have no such expression.

#include <doctest/doctest.h>

#include <cstdlib>

#include <dagweft/ir/graph_text.hpp>
#include <dagweft/ir/model/network.hpp>
#include <dagweft/ir/passes/pipeline.hpp>
#include <dagweft/support/file.hpp>
#include <dagweft/tests/paths.hpp>

namespace dagweft::testing {

inline Network network_of_text(std::string model) {
  return build_network({parse_json({"model.json", std::move(model)})},
                       {.mode = Mode::training, .sizes = {{"batch", 4}}});
}

/// The forward graph of a model, with its loss, if it has one, as the only output.
inline Graph graph_of_text(std::string model) {
  Network network = network_of_text(std::move(model));
  if (network.loss) network.graph.outputs = {*network.loss};
  return std::move(network.graph);
}

inline void check_golden(const Graph& before, const Pass& pass) {
  const std::string name(pass.name);
  CAPTURE(name);
  const std::string text = to_text(before) + "\n==== " + name + " ====\n\n" +
                           to_text(run_pipeline("golden", before, {pass}));
  const std::string file = paths::checkout() + "/tests/ir/passes/golden/" + name + ".txt";
  if (std::getenv("DAGWEFT_UPDATE_EXPECTED")) write_file(file, text);
  CHECK(text == read_file(file));
}

}  // namespace dagweft::testing
