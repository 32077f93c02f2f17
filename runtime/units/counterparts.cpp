#include <dagweft/runtime/units/counterparts.hpp>

#include <algorithm>

#include <dagweft/ir/ops/draws.hpp>
#include <dagweft/ir/passes/simplify.hpp>
#include <dagweft/runtime/heads.hpp>

namespace dagweft {
namespace {

/// Its inputs, and then its outputs.
std::vector<Value> ends_of(const Network& network, const LayerInstance& part) {
  std::vector<Value> values;
  values.reserve(part.inputs.size() + part.outputs.size());
  for (const LayerInstance::Link& link : part.inputs)
    values.push_back(network.parts[link.part].outputs[link.output]);
  values.insert(values.end(), part.outputs.begin(), part.outputs.end());
  for (Value& value : values) value = before_reshaping(network.graph, value);
  return values;
}

}  // namespace

bool is_drawn(const Graph& graph, Value value) {
  const std::vector<bool> is_behind = live_nodes(graph, {value});
  bool has_draws = false;
  for (const Node* input : graph.nodes_of(OpId::input)) {
    if (!is_behind[graph.position(input->outputs[0])]) continue;
    if (input->name() != row_keys_input && input->name() != call_key_input) return false;
    has_draws = true;
  }
  return has_draws;
}

std::vector<Value> counterparts_of(const Network& network, Value value) {
  value = before_reshaping(network.graph, value);
  std::vector<Value> found;
  for (const LayerInstance& sharer : network.parts) {
    if (!sharer.shares) continue;
    const std::vector<Value> own = ends_of(network, sharer);
    const std::vector<Value> owners = ends_of(network, network.parts[*sharer.shares]);
    for (size_t place = 0; own.size() == owners.size() && place < own.size(); ++place) {
      if (own[place] == value) found.push_back(owners[place]);
      if (owners[place] == value) found.push_back(own[place]);
    }
  }
  return found;
}

}  // namespace dagweft
