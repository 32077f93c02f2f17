#include <dagweft/backend/onednn/rewrites/prepare.hpp>

#include <algorithm>

#include <dagweft/backend/onednn/kernels/formulas.hpp>
#include <dagweft/backend/onednn/lowering/rules.hpp>
#include <dagweft/backend/onednn/rewrites/canonicalize_conv.hpp>
#include <dagweft/backend/onednn/rewrites/fold.hpp>
#include <dagweft/ir/ops/rules.hpp>
#include <dagweft/ir/passes/decompose.hpp>
#include <dagweft/ir/passes/rewrite.hpp>
#include <dagweft/ir/passes/simplify.hpp>

namespace dagweft::onednn {
namespace {

/// The kernel wants its axis innermost, as the last one or the channels are likely to be. Along any
/// other, plain loops are quicker than reordering twice.
bool is_softmax_across_rows(const Graph& graph, const Node& node) {
  if (!node.is(OpId::softmax) && !node.is(OpId::log_softmax)) return false;
  const Shape& shape = graph.type(node.inputs[0]).shape;
  const int64_t axis = resolve_axis(node["dim"].integer(), shape);
  return shape[axis].size == 1 || (axis != 1 && axis + 1 != std::ssize(shape));
}

bool has_kernel(const Graph& graph, const Node& node) {
  if (is_softmax_across_rows(graph, node)) return false;
  return node.op->traits.elementwise ? find_formula(node.op->id) != nullptr : has_rule(node);
}

/// Puts first whatever sums up the inputs alone, such as the count of labels that a mean loss
/// divides by. Left in its place it would put a barrier between forward and backward.
Graph hoist_input_summaries(const Graph& graph) {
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

Graph prepare(const Graph& graph) {
  const Graph lowered = fold_into_weights(decompose(canonicalize_convolutions(graph), has_kernel));
  return hoist_input_summaries(remove_dead_nodes(merge_equal_nodes(lowered)));
}

}  // namespace dagweft::onednn
