#include <dagweft/ir/passes/training.hpp>

#include <algorithm>
#include <map>

#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/passes/differentiate.hpp>
#include <dagweft/ir/passes/loss_terms.hpp>
#include <dagweft/ir/passes/objectives.hpp>
#include <dagweft/ir/passes/update.hpp>

namespace dagweft {
namespace {

/// No output of a user's starts with a colon.
constexpr std::string_view gradient_prefix = ":grad.";

std::string gradient_name(const Graph& graph, Value parameter) {
  return std::string(gradient_prefix) + graph.producer(parameter).name();
}

std::vector<Value> trainable_parameters(const Graph& graph) {
  std::vector<Value> parameters;
  for (const Node* variable : graph.nodes_of(OpId::variable)) {
    if (attr::Variable(*variable).trainable()) parameters.push_back(variable->outputs[0]);
  }
  return parameters;
}

Exprs gradients_of_loss(Graph& graph, const std::vector<Value>& targets) {
  const Value total = graph.outputs[0].value;
  graph.provenance = {graph.producer(total).provenance.origin, Phase::backward};
  return differentiate(graph, {{total, full(graph, graph.type(total), 1).value}}, targets);
}

Graph with_parameter_gradients(Graph graph, const Object& train) {
  std::vector<Value> parameters = trainable_parameters(graph);
  std::erase_if(parameters, [&](Value parameter) {
    return !is_trained_by(train, graph.producer(parameter).name());
  });
  const Exprs gradients = gradients_of_loss(graph, parameters);
  for (size_t index = 0; index < parameters.size(); ++index) {
    if (!gradients[index]) continue;
    graph.outputs.push_back({gradient_name(graph, parameters[index]), gradients[index].value});
  }
  return graph;
}

Graph with_output_gradients(Graph graph) {
  std::vector<Value> targets;
  std::vector<std::string> names;
  for (const Output& output : std::span(graph.outputs).subspan(1)) {
    if (graph.type(output.value).dtype != DType::float32) continue;
    targets.push_back(output.value);
    names.push_back("grad." + output.name);
  }
  const Exprs gradients = gradients_of_loss(graph, targets);
  for (size_t index = 0; index < targets.size(); ++index) {
    if (gradients[index]) graph.outputs.push_back({names[index], gradients[index].value});
  }
  return graph;
}

/// Removes the outputs that `autodiff` added, and returns every trainable parameter.
std::vector<Learned> take_gradients(Graph& graph) {
  std::map<std::string, Expr> gradients;
  while (graph.outputs.back().name.starts_with(gradient_prefix)) {
    gradients[graph.outputs.back().name] = {&graph, graph.outputs.back().value};
    graph.outputs.pop_back();
  }
  std::vector<Learned> learned;
  for (const Value parameter : trainable_parameters(graph)) {
    learned.push_back({{&graph, parameter}, gradients[gradient_name(graph, parameter)]});
  }
  return learned;
}

/// Returns the parameters that have a gradient, and stamps what follows as the update.
std::vector<Learned> begin_update(Graph& graph) {
  std::vector<Learned> learned = take_gradients(graph);
  std::erase_if(learned, [](const Learned& one) { return !one.gradient; });
  graph.provenance = {graph.producer(graph.outputs[0].value).provenance.origin, Phase::update};
  return learned;
}

/// What this batch counts for, so that accumulated batches give the gradient of one large batch.
Expr batch_weight(Graph& graph) {
  const Value loss = graph.outputs[0].value;
  const std::vector<WeightedTerm> terms = weighted_terms(graph, loss);
  if (terms.size() == 1 && terms[0].mean == loss) return reshape({&graph, terms[0].weight}, {});
  return length_scalar(graph, Dim(batch_size_of(graph), batch_name), DType::float32);
}

Graph with_gradients_as_outputs(Graph graph) {
  for (const Learned& learned : take_gradients(graph)) {
    const Expr gradient =
        learned.gradient ? learned.gradient : full(graph, learned.parameter.type(), 0);
    graph.outputs.push_back({"grad." + learned.name(), gradient.value});
  }
  return graph;
}

Graph with_updates(Graph graph, const Object& train) {
  std::vector<Learned> learned = begin_update(graph);
  if (accumulates(train)) take_accumulated_gradients(learned, batch_weight(graph), train);
  add_updates(graph, std::move(learned), train);
  return graph;
}

Graph with_accumulation(Graph graph, const Object& train) {
  const std::vector<Learned> learned = begin_update(graph);
  add_to_accumulated_gradients(learned, batch_weight(graph), train);
  return graph;
}

}  // namespace

Pass autodiff(const Object& train) {
  return {"autodiff",
          [train](Graph graph) { return with_parameter_gradients(std::move(graph), train); }};
}

Pass output_gradients() { return {"output_gradients", with_gradients_as_outputs}; }

Pass update_weights(const Object& train) {
  return {"update_weights", [train](Graph graph) { return with_updates(std::move(graph), train); }};
}

Pass accumulate_gradients(const Object& train) {
  return {"accumulate_gradients",
          [train](Graph graph) { return with_accumulation(std::move(graph), train); }};
}

Pass autodiff_outputs() { return {"autodiff_outputs", with_output_gradients}; }

}  // namespace dagweft
