#include <dagweft/ir/model/losses.hpp>

#include <algorithm>
#include <ranges>

#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/op.hpp>
#include <dagweft/ir/passes/objectives.hpp>

namespace dagweft {
namespace {

bool passes_gradient_to(const Node& node, size_t input) {
  if (!node.is(OpId::custom_gradient)) return !node.op->traits.no_gradient;
  return std::cmp_greater_equal(input, 2 * attr::CustomGradient(node).outputs()) && input % 2 == 0;
}

/// For each value id, whether the loss's gradient gets there.
std::vector<bool> reached_from(const Graph& graph, Value loss) {
  std::vector<bool> reached(graph.value_count());
  reached[loss.id] = true;
  for (const Node& node : graph.nodes() | std::views::reverse) {
    if (std::ranges::none_of(node.outputs, [&](Value value) -> bool { return reached[value.id]; }))
      continue;
    for (size_t index = 0; index < node.inputs.size(); ++index) {
      const Value input = node.inputs[index];
      if (passes_gradient_to(node, index))
        reached[input.id] = graph.type(input).dtype == DType::float32;
    }
  }
  return reached;
}

}  // namespace

std::vector<Output> losses_of(const Network& network) {
  return network.losses.empty() && network.loss ? std::vector{*network.loss} : network.losses;
}

std::vector<std::vector<Value>> weights_of_each_loss(const Network& network) {
  const std::vector<Object> objectives = objectives_of(network.train);
  std::vector<std::vector<Value>> weights;
  for (const Output& loss : losses_of(network)) {
    const Object& objective = objectives[weights.size()];
    const std::vector<bool> reached = reached_from(network.graph, loss.value);
    std::vector<Value>& own = weights.emplace_back();
    for (const Node* variable : network.graph.nodes_of(OpId::variable)) {
      if (attr::Variable(*variable).trainable() && reached[variable->outputs[0].id] &&
          is_trained_by(objective, variable->name()))
        own.push_back(variable->outputs[0]);
    }
  }
  return weights;
}

}  // namespace dagweft
