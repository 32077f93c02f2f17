#include <dagweft/backend/onednn/rewrites/widen_bools.hpp>

#include <algorithm>

#include <dagweft/backend/onednn/lowering/rules.hpp>
#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/passes/rewrite.hpp>

namespace dagweft::onednn {
namespace {

Graph with_moved_bools_widened(Graph graph) {
  const auto is_bool = [&](Value value) { return graph.type(value).dtype == DType::boolean; };
  const auto moves_bools = [&](const Node& node) {
    return std::ranges::any_of(node.inputs, is_bool) && has_rule(node) && !only_relabels(node) &&
           !node.is(OpId::custom_call);
  };
  if (std::ranges::none_of(graph.nodes(), moves_bools)) return graph;

  Rewriter rewriter(graph);
  return rewriter.run([&](const Node& node) {
    if (!moves_bools(node)) return rewriter.copy(node);
    Node wide = rewriter.translate(node);
    for (size_t index = 0; index < node.inputs.size(); ++index) {
      if (is_bool(node.inputs[index]))
        wide.inputs[index] = cast(rewriter.lookup(node.inputs[index]), DType::int32).value;
    }
    if (node.is(OpId::pad)) wide.attributes.set("value", attr::Pad(node).value() != 0 ? 1.0 : 0.0);
    Graph& target = rewriter.target();
    const Expr moved = exprs_of(target, target.append(std::move(wide)).outputs)[0];
    rewriter.replace(node, {cast(moved, graph.type(node.outputs[0]).dtype)});
  });
}

}  // namespace

Pass widen_moved_bools() { return {"widen_moved_bools", with_moved_bools_widened}; }

}  // namespace dagweft::onednn
