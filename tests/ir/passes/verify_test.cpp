#include <doctest/doctest.h>

#include <dagweft/ir/passes/rewrite.hpp>
#include <dagweft/ir/passes/verify.hpp>

namespace dagweft {
namespace {

Graph forgetful_pass(const Graph& graph) {
  Rewriter rewriter(graph);
  return rewriter.run([&](const Node& node) {
    if (!node.is(OpId::neg)) rewriter.copy(node);
  });
}

Graph summing_pass(const Graph& graph) {
  Rewriter rewriter(graph);
  return rewriter.run([&](const Node& node) {
    if (!node.is(OpId::neg)) return rewriter.copy(node);
    rewriter.replace(node, {sum(rewriter.lookup(node.inputs[0]), {0})});
  });
}

TEST_CASE("verify: a pass that breaks the graph is named") {
  Graph graph;
  const Expr weight = emit_all(graph, OpId::variable, {},
                               {{"name", "w"}, {"role", "parameter"}, {"shape", Sizes{3}}})[0];
  graph.updates = {{weight.value, (-weight).value}};
  CHECK(find_graph_fault(graph) == "");
  CHECK_THROWS_WITH(forgetful_pass(graph), doctest::Contains("forgetful_pass"));
  CHECK_THROWS_WITH(summing_pass(graph), doctest::Contains("summing_pass"));
  graph.updates.push_back(graph.updates[0]);
  CHECK(find_graph_fault(graph) == "`w` is updated twice");
}

}  // namespace
}  // namespace dagweft
