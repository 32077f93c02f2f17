#include <dagweft/backend/onednn/rewrites/hoist.hpp>

#include <algorithm>

#include <dagweft/ir/passes/rewrite.hpp>

namespace dagweft::onednn {
namespace {

Graph with_summaries_first(const Graph& graph) {
  std::vector<bool> learned(graph.nodes().size());
  for (size_t position = 0; position < learned.size(); ++position) {
    const Node& node = graph.nodes()[position];
    learned[position] = node.is(OpId::variable) || !node.after.empty() ||
                        std::ranges::any_of(node.inputs, [&](Value input) {
                          return learned[graph.position(input)];
                        });
  }
  std::vector<bool> hoisted(learned.size());
  for (size_t position = learned.size(); position-- > 0;) {
    const Node& node = graph.nodes()[position];
    // Inputs keep their order, which is that of the program's ports.
    if (!learned[position] &&
        (node.is(OpId::input) || !graph.type(node.outputs[0]).depends_on(batch_name)))
      hoisted[position] = true;
    if (!hoisted[position]) continue;
    for (const Value input : node.inputs) hoisted[graph.position(input)] = true;
  }

  Rewriter rewriter(graph);
  for (size_t position = 0; position < hoisted.size(); ++position) {
    if (hoisted[position]) rewriter.copy(graph.nodes()[position]);
  }
  return rewriter.run([&](const Node& node) {
    if (!rewriter.lookup(node.outputs[0])) rewriter.copy(node);
  });
}

}  // namespace

Pass hoist_input_summaries() { return {"hoist_input_summaries", with_summaries_first}; }

}  // namespace dagweft::onednn
