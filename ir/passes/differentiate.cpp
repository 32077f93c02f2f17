#include <dagweft/ir/passes/differentiate.hpp>

#include <algorithm>
#include <stdexcept>

#include <dagweft/ir/op.hpp>

namespace dagweft {
namespace {

bool passes_gradient(const Node& node, const std::vector<bool>& wanted) {
  return !node.op->traits.no_gradient &&
         std::ranges::any_of(node.inputs, [&](Value input) { return wanted[input.id]; });
}

/// Sums fan-out and undoes broadcasts, so that gradient rules need do neither.
class Accumulator {
 public:
  Accumulator(Graph& graph, const std::vector<Value>& targets)
      : graph_(graph), wanted_(requires_gradient(graph, targets)), sums_(graph.value_count()) {}

  Expr gradient(Value value) const { return sums_[value.id]; }

  void add(Value value, Expr part) {
    if (!part || !wanted_[value.id]) return;
    // Equal sizes may still differ in the names of their dimensions.
    part = reshape(part, graph_.type(value).shape);
    sums_[value.id] = sums_[value.id] ? sums_[value.id] + part : part;
  }

  void propagate(const Node& node) {
    Backward backward{node, exprs_of(graph_, node.inputs), exprs_of(graph_, node.outputs)};
    for (const Value output : node.outputs) backward.grads.push_back(gradient(output));
    const auto is_present = [](Expr grad) { return static_cast<bool>(grad); };
    if (std::ranges::none_of(backward.grads, is_present) || !passes_gradient(node, wanted_)) return;
    if (!node.op->gradient) {
      throw std::logic_error("`" + std::string(node.op->name) + "` has no gradient rule");
    }

    graph_.provenance = {node.provenance.origin, Phase::backward};
    const Exprs parts = node.op->gradient(backward);
    for (size_t index = 0; index < std::min(parts.size(), node.inputs.size()); ++index) {
      const Expr input = backward.inputs[index];
      const bool broadcast = node.op->traits.elementwise && parts[index];
      add(input.value, broadcast ? sum_to(parts[index], input.shape()) : parts[index]);
    }
  }

 private:
  Graph& graph_;
  std::vector<bool> wanted_;
  Exprs sums_;
};

}  // namespace

std::vector<bool> requires_gradient(const Graph& graph, const std::vector<Value>& targets) {
  std::vector<bool> wanted(graph.value_count());
  for (const Value target : targets) wanted[target.id] = true;
  for (const Node& node : graph.nodes()) {
    if (!passes_gradient(node, wanted)) continue;
    for (const Value output : node.outputs) {
      wanted[output.id] = graph.type(output).dtype == DType::float32;
    }
  }
  return wanted;
}

Exprs differentiate(Graph& graph, const std::vector<Seed>& seeds,
                    const std::vector<Value>& targets) {
  const size_t forward_nodes = graph.nodes().size();
  Accumulator accumulator(graph, targets);
  for (const Seed& seed : seeds) accumulator.add(seed.value, {&graph, seed.gradient});
  for (size_t position = forward_nodes; position-- > 0;) {
    accumulator.propagate(graph.nodes()[position]);
  }
  Exprs gradients;
  for (const Value target : targets) gradients.push_back(accumulator.gradient(target));
  return gradients;
}

}  // namespace dagweft
