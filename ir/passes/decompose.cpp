#include <dagweft/ir/passes/decompose.hpp>

#include <algorithm>

#include <dagweft/ir/op.hpp>
#include <dagweft/ir/passes/rewrite.hpp>

namespace dagweft {
namespace {

Graph decomposed(Graph graph, const KeepWhole& keep) {
  const auto must_go = [&](const Node& node) { return node.op->decompose && !keep(graph, node); };
  while (std::ranges::any_of(graph.nodes(), must_go)) {
    Rewriter rewriter(graph);
    graph = rewriter.run([&](const Node& node) {
      if (!must_go(node)) return rewriter.copy(node);
      Graph& target = rewriter.target();
      const Node moved = rewriter.translate(node);
      target.after = moved.after;
      rewriter.replace(node, node.op->decompose(exprs_of(target, moved.inputs), node.attributes));
      target.after.clear();
    });
  }
  return graph;
}

}  // namespace

Pass decompose(const KeepWhole& keep) {
  return {"decompose", [keep](Graph graph) { return decomposed(std::move(graph), keep); }};
}

Pass decompose_for_gradients(const KeepWhole& keep) {
  return decompose([keep](const Graph& graph, const Node& node) {
    if (node.is(OpId::custom_gradient) || node.is(OpId::incoming_gradient)) return true;
    return (node.op->gradient || node.op->traits.no_gradient) && keep(graph, node);
  });
}

}  // namespace dagweft
