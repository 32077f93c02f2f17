#include <dagweft/backend/onednn/uses.hpp>

namespace dagweft::onednn {

Uses::Uses(const Graph& graph) : uses_(graph.value_count()) {
  for (const Output& output : graph.outputs) uses_[output.value.id].escapes = true;
  for (const Update& update : graph.updates) {
    uses_[update.value.id].escapes = true;
    uses_[update.variable.id].varies = true;
  }
  for (const Node& node : graph.nodes()) {
    bool node_varies = node.is(OpId::input);
    for (const Value input : node.inputs) {
      Use& use = uses_[input.id];
      if (use.readers.empty() || use.readers.back() != &node) use.readers.push_back(&node);
      node_varies |= use.varies;
    }
    for (const Value output : node.outputs) uses_[output.id].varies |= node_varies;
  }
}

const Node* Uses::sole_reader(Value value) const {
  return readers(value).size() == 1 && !escapes(value) ? readers(value)[0] : nullptr;
}

}  // namespace dagweft::onednn
