#include <dagweft/backend/onednn/rewrites/prepare.hpp>

#include <dagweft/backend/onednn/loop/formulas.hpp>
#include <dagweft/backend/onednn/lowering/rules.hpp>
#include <dagweft/backend/onednn/rewrites/canonicalize_conv.hpp>
#include <dagweft/backend/onednn/rewrites/fold.hpp>
#include <dagweft/backend/onednn/rewrites/hoist.hpp>
#include <dagweft/backend/onednn/rewrites/pooled_sums.hpp>
#include <dagweft/backend/onednn/rewrites/widen_bools.hpp>
#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/ops/rules.hpp>
#include <dagweft/ir/passes/decompose.hpp>
#include <dagweft/ir/passes/simplify.hpp>

namespace dagweft::onednn {
namespace {

/// The softmax kernel needs its axis innermost, which the last axis or the channels usually are.
/// For any other axis, decomposing it into loops is quicker than two reorders.
bool is_softmax_across_rows(const Graph& graph, const Node& node) {
  if (!node.is(OpId::softmax) && !node.is(OpId::log_softmax)) return false;
  const Shape& shape = graph.type(node.inputs[0]).shape;
  const int64_t axis = resolve_axis(attr::Softmax(node).dim(), shape);
  return shape[axis].size == 1 || (axis != 1 && axis + 1 != std::ssize(shape));
}

bool has_kernel(const Graph& graph, const Node& node) {
  if (is_softmax_across_rows(graph, node)) return false;
  return node.op->traits.elementwise ? find_formula(node.op->id) != nullptr : has_rule(node);
}

}  // namespace

Graph prepare(const Graph& graph) {
  return run_pipeline(
      "prepare", graph,
      {canonicalize_convolutions(), decompose(has_kernel), fold_into_weights(),
       sum_before_unpooling(), widen_moved_bools(), cse(), dce(), hoist_input_summaries()});
}

}  // namespace dagweft::onednn
