#include <dagweft/backend/onednn/rewrites/pooled_sums.hpp>

#include <algorithm>

#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/passes/rewrite.hpp>

namespace dagweft::onednn {
namespace {

bool sums_all_positions(const Graph& graph, const Node& node) {
  if (!node.is(OpId::sum)) return false;
  const Sizes spatial = axis_range(2, graph.type(node.inputs[0]).rank());
  const Sizes summed = attr::Sum(node).dim().value_or(spatial);
  return std::ranges::all_of(spatial,
                             [&](int64_t axis) { return std::ranges::count(summed, axis) > 0; });
}

Graph with_pooled_sums(const Graph& graph) {
  Rewriter rewriter(graph);
  return rewriter.run([&](const Node& node) {
    const Node* source = node.inputs.empty() ? nullptr : &graph.producer(node.inputs[0]);
    if (!source || !source->is(OpId::window_max_backward) || !sums_all_positions(graph, node))
      return rewriter.copy(node);
    rewriter.replace(node,
                     {emit(OpId::sum, {rewriter.lookup(source->inputs[0])}, node.attributes)});
  });
}

}  // namespace

Pass sum_before_unpooling() { return {"sum_before_unpooling", with_pooled_sums}; }

}  // namespace dagweft::onednn
