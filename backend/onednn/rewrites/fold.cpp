#include <dagweft/backend/onednn/rewrites/fold.hpp>

#include <dagweft/backend/onednn/uses.hpp>
#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/op.hpp>
#include <dagweft/ir/passes/rewrite.hpp>

namespace dagweft::onednn {
namespace {

/// Whether the operand has one value for each output channel of the layer, and no other axis.
bool is_per_channel(const Node& layer, const TensorType& result, const TensorType& operand) {
  const int64_t after_channels = layer.is(OpId::dense) ? 0 : result.rank() - 2;
  const Dim& channels = result.shape.end()[-1 - after_channels];
  return operand.dtype == DType::float32 && operand.elements() == channels.size &&
         operand.rank() > after_channels && operand.rank() <= result.rank() &&
         operand.shape.end()[-1 - after_channels] == channels;
}

Expr folded(const Node& layer, const Node& step, Expr operand) {
  Exprs inputs = exprs_of(*operand.graph, layer.inputs);
  const Expr vector = reshape(operand, {operand.type().elements()});
  if (inputs.size() < 3) inputs.push_back(full(*operand.graph, vector.type(), 0));
  inputs[2] = emit(step.op->id, {inputs[2], vector});
  if (step.is(OpId::mul)) {
    const bool channels_first = !layer.is(OpId::dense) || attr::Dense(layer).transposed();
    Shape along(channels_first ? inputs[1].rank() : 1);
    along[0] = vector.dim(0);
    inputs[1] = inputs[1] * reshape(vector, along);
  }
  operand.graph->provenance = layer.provenance;
  return emit(layer.op->id, inputs, layer.attributes);
}

Graph with_folded_weights(const Graph& graph) {
  const Uses uses(graph);
  std::vector<bool> has_fixed_weights(graph.value_count());
  Rewriter rewriter(graph);
  return rewriter.run([&](const Node& node) {
    if (node.is(OpId::convolution) || node.is(OpId::dense)) {
      has_fixed_weights[node.outputs[0].id] =
          !uses.varies(node.inputs[1]) && !uses.varies(node.inputs.back());
    }
    const bool is_affine = node.is(OpId::add) || node.is(OpId::sub) || node.is(OpId::mul);
    if (!is_affine || !has_fixed_weights[node.inputs[0].id] || !uses.sole_reader(node.inputs[0]) ||
        uses.varies(node.inputs[1])) {
      return rewriter.copy(node);
    }
    const Node& layer = rewriter.target().producer(rewriter.lookup(node.inputs[0]).value);
    if (!is_per_channel(layer, graph.type(node.inputs[0]), graph.type(node.inputs[1])))
      return rewriter.copy(node);
    rewriter.replace(node, {folded(layer, node, rewriter.lookup(node.inputs[1]))});
    has_fixed_weights[node.outputs[0].id] = true;
  });
}

}  // namespace

Pass fold_into_weights() { return {"fold_into_weights", with_folded_weights}; }

}  // namespace dagweft::onednn
