#include <dagweft/ir/passes/step.hpp>

#include <dagweft/ir/op.hpp>
#include <dagweft/ir/passes/differentiate.hpp>
#include <dagweft/ir/passes/loss_terms.hpp>
#include <dagweft/ir/passes/simplify.hpp>

namespace dagweft {
namespace {

Graph simplified(const Graph& graph) { return merge_equal_nodes(remove_dead_nodes(graph)); }

/// Makes the loss the graph's first output, and leaves only ops that have a gradient rule.
void prepare_backward(Graph& graph, const Output& loss, std::vector<Output> outputs,
                      const KeepWhole& keep) {
  graph.outputs = std::move(outputs);
  graph.outputs.insert(graph.outputs.begin(), loss);
  graph = decompose_for_gradients(pool_before_relu(merge_equal_nodes(graph)), keep);
}

Exprs gradients_of_loss(Graph& graph, const std::vector<Value>& targets) {
  const Value total = graph.outputs[0].value;
  graph.provenance = {graph.producer(total).provenance.origin, Phase::backward};
  return differentiate(graph, {{total, full(graph, graph.type(total), 1).value}}, targets);
}

/// Appends the backward pass, and returns every trainable parameter.
std::vector<Learned> add_backward(Graph& graph, const Output& loss, std::vector<Output> outputs,
                                  const KeepWhole& keep) {
  prepare_backward(graph, loss, std::move(outputs), keep);
  std::vector<Value> parameters;
  for (const Node* variable : graph.nodes_of(OpId::variable)) {
    if ((*variable)["trainable"].boolean()) parameters.push_back(variable->outputs[0]);
  }
  const Exprs gradients = gradients_of_loss(graph, parameters);

  std::vector<Learned> learned;
  learned.reserve(parameters.size());
  for (size_t index = 0; index < parameters.size(); ++index) {
    learned.push_back({{&graph, parameters[index]}, gradients[index]});
  }
  return learned;
}

/// Drops the parameters that no gradient reaches, and stamps what follows as the update.
void begin_update(Graph& graph, std::vector<Learned>& learned) {
  std::erase_if(learned, [](const Learned& one) { return !one.gradient; });
  graph.provenance = {graph.producer(graph.outputs[0].value).provenance.origin, Phase::update};
}

/// What this batch counts for, so that accumulated batches give the gradient of one large batch.
Expr batch_weight(Graph& graph) {
  const Value loss = graph.outputs[0].value;
  const std::vector<WeightedTerm> terms = weighted_terms(graph, loss);
  if (terms.size() == 1 && terms[0].mean == loss) return reshape({&graph, terms[0].weight}, {});
  return scalar(graph, static_cast<double>(batch_size_of(graph)));
}

}  // namespace

Graph forward_step(Graph forward, std::vector<Output> outputs) {
  forward.outputs = std::move(outputs);
  forward.updates.clear();
  return simplified(forward);
}

Graph gradient_step(Graph forward, const Output& loss, std::vector<Output> outputs,
                    const KeepWhole& keep) {
  forward.updates.clear();
  for (const Learned& learned : add_backward(forward, loss, std::move(outputs), keep)) {
    const Expr gradient =
        learned.gradient ? learned.gradient : full(forward, learned.parameter.type(), 0);
    forward.outputs.push_back({"grad." + learned.name(), gradient.value});
  }
  return simplified(forward);
}

Graph watching_step(Graph forward, const Output& loss, std::vector<Output> watched,
                    const KeepWhole& keep) {
  forward.updates.clear();
  prepare_backward(forward, loss, std::move(watched), keep);
  std::vector<Value> targets;
  std::vector<std::string> names;
  for (const Output& output : std::span(forward.outputs).subspan(1)) {
    if (forward.type(output.value).dtype != DType::float32) continue;
    targets.push_back(output.value);
    names.push_back("grad." + output.name);
  }
  const Exprs gradients = gradients_of_loss(forward, targets);
  for (size_t index = 0; index < targets.size(); ++index) {
    if (gradients[index]) forward.outputs.push_back({names[index], gradients[index].value});
  }
  return simplified(forward);
}

Graph training_step(Graph forward, const Output& loss, std::vector<Output> outputs,
                    const Object& train, const KeepWhole& keep) {
  std::vector<Learned> learned = add_backward(forward, loss, std::move(outputs), keep);
  begin_update(forward, learned);
  if (accumulates(train)) take_accumulated_gradients(learned, batch_weight(forward));
  add_updates(forward, std::move(learned), train);
  // Opened now, an optimizer drops the state that its settings leave unused.
  return simplified(decompose(std::move(forward), [&](const Graph& within, const Node& node) {
    return !node.op->traits.optimizer || keep(within, node);
  }));
}

Graph accumulating_step(Graph forward, const Output& loss, std::vector<Output> outputs,
                        const KeepWhole& keep) {
  std::vector<Learned> learned = add_backward(forward, loss, std::move(outputs), keep);
  begin_update(forward, learned);
  accumulate_gradients(learned, batch_weight(forward));
  return simplified(forward);
}

}  // namespace dagweft
