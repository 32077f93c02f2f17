#include <dagweft/ir/passes/step.hpp>

#include <dagweft/ir/op.hpp>
#include <dagweft/ir/passes/simplify.hpp>
#include <dagweft/ir/passes/training.hpp>

namespace dagweft {
namespace {

Graph with_loss_first(Graph graph, const Output& loss, std::vector<Output> outputs) {
  graph.outputs = std::move(outputs);
  graph.outputs.insert(graph.outputs.begin(), loss);
  return graph;
}

/// Before `middle`, leaves only ops that have a gradient rule. After it, cleans up.
Passes backward_passes(const KeepWhole& keep, const Passes& middle) {
  Passes passes = {cse(), pool_before_relu(), decompose_for_gradients(keep)};
  passes.insert(passes.end(), middle.begin(), middle.end());
  passes.insert(passes.end(), {dce(), cse()});
  return passes;
}

/// Decomposing an optimizer this early lets `dce` drop the state that its settings leave unused.
Pass decompose_optimizers(const KeepWhole& keep) {
  return decompose([keep](const Graph& graph, const Node& node) {
    return !node.op->traits.optimizer || keep(graph, node);
  });
}

}  // namespace

Graph forward_step(Graph forward, std::vector<Output> outputs) {
  forward.outputs = std::move(outputs);
  forward.updates.clear();
  return run_pipeline("forward", std::move(forward), {dce(), cse()});
}

Graph gradient_step(Graph forward, const Output& loss, std::vector<Output> outputs,
                    const KeepWhole& keep) {
  forward.updates.clear();
  return run_pipeline("gradient", with_loss_first(std::move(forward), loss, std::move(outputs)),
                      backward_passes(keep, {autodiff(), output_gradients()}));
}

Graph watching_step(Graph forward, const Output& loss, std::vector<Output> watched,
                    const KeepWhole& keep) {
  forward.updates.clear();
  return run_pipeline("watching", with_loss_first(std::move(forward), loss, std::move(watched)),
                      backward_passes(keep, {autodiff_outputs()}));
}

Graph training_step(Graph forward, const Output& loss, std::vector<Output> outputs,
                    const Object& train, const KeepWhole& keep) {
  return run_pipeline(
      "training", with_loss_first(std::move(forward), loss, std::move(outputs)),
      backward_passes(keep, {autodiff(train), update_weights(train), decompose_optimizers(keep)}));
}

Graph accumulating_step(Graph forward, const Output& loss, std::vector<Output> outputs,
                        const Object& train, const KeepWhole& keep) {
  return run_pipeline("accumulating", with_loss_first(std::move(forward), loss, std::move(outputs)),
                      backward_passes(keep, {autodiff(train), accumulate_gradients(train)}));
}

}  // namespace dagweft
