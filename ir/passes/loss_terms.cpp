#include <dagweft/ir/passes/loss_terms.hpp>

#include <algorithm>
#include <optional>
#include <ranges>

#include <dagweft/ir/attributes.hpp>

namespace dagweft {
namespace {

/// For each value id, whether it is computed from something that has a batch axis.
std::vector<bool> values_from_batch(const Graph& graph) {
  std::vector<bool> marked(graph.value_count());
  const auto is_batch = [](const Dim& dim) { return dim.depends_on(batch_name); };
  for (const Node& node : graph.nodes()) {
    const bool inherits = std::ranges::any_of(node.inputs, [&](Value in) { return marked[in.id]; });
    for (const Value out : node.outputs) {
      marked[out.id] = inherits || std::ranges::any_of(graph.type(out).shape, is_batch);
    }
  }
  return marked;
}

/// The factor of each input, if the node is a sum of multiples of them; else empty.
std::vector<double> linear_factors(const Graph& graph, const Node& node) {
  const auto stated = [&](size_t index) -> std::optional<double> {
    const Node& source = graph.producer(node.inputs[index]);
    if (!source.is(OpId::full)) return std::nullopt;
    return attr::Full(source).value();
  };
  if (node.is(OpId::add)) return {1, 1};
  if (node.is(OpId::sub)) return {1, -1};
  if (node.is(OpId::neg)) return {-1};
  if (node.is(OpId::reshape)) return {1};
  if (node.is(OpId::mul) && stated(0)) return {0, *stated(0)};
  if (node.is(OpId::mul) && stated(1)) return {*stated(1)};
  if (node.is(OpId::div) && stated(1)) return {1 / *stated(1)};
  return {};
}

}  // namespace

std::vector<WeightedTerm> weighted_terms(const Graph& graph, Value loss) {
  const std::vector<bool> from_batch = values_from_batch(graph);
  std::vector<double> coefficients(graph.value_count());
  coefficients[loss.id] = 1;

  std::vector<WeightedTerm> terms;
  for (const Node& node : graph.nodes() | std::views::reverse) {
    const double coefficient = coefficients[node.outputs[0].id];
    if (coefficient == 0) continue;
    if (node.is(OpId::div) && from_batch[node.inputs[1].id]) {
      terms.push_back({node.outputs[0], node.inputs[1], coefficient});
    }
    const std::vector<double> factors = linear_factors(graph, node);
    for (size_t index = 0; index < factors.size(); ++index) {
      coefficients[node.inputs[index].id] += coefficient * factors[index];
    }
  }
  return terms;
}

}  // namespace dagweft
