#include <dagweft/ir/graph.hpp>

#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/op.hpp>

namespace dagweft {

bool Origin::is(OpId id) const { return def && def->id == id; }

const Traits& Origin::traits() const {
  static constexpr Traits none;
  return def ? def->traits : none;
}

bool Node::is(OpId id) const { return op->id == id; }

const std::string& Node::name() const { return attr::Input(*this).name(); }

const Node& Graph::append(Node node) {
  node.attributes = with_defaults(std::move(node.attributes), node.op->attributes);
  if (!node.provenance.origin) node.provenance = provenance;
  if (!node.inputs.empty()) node.after.insert(node.after.end(), after.begin(), after.end());
  require_input_count(*node.op, node.inputs.size());
  Types types = node.op->infer({*this, node, &constraints});
  node.outputs.clear();
  for (TensorType& type : types) {
    node.outputs.push_back({static_cast<uint32_t>(values_.size())});
    values_.push_back({std::move(type), nodes_.size()});
  }
  return nodes_.emplace_back(std::move(node));
}

std::vector<const Node*> Graph::nodes_of(OpId id) const {
  std::vector<const Node*> found;
  for (const Node& node : nodes_) {
    if (node.is(id)) found.push_back(&node);
  }
  return found;
}

std::string input_behind(const Graph& graph, Value value) {
  const Node* source = &graph.producer(value);
  while (source->is(OpId::reshape) || source->is(OpId::cast))
    source = &graph.producer(source->inputs[0]);
  return source->is(OpId::input) ? source->name() : "";
}

int64_t batch_size_of(const Graph& graph) {
  for (const Node& node : graph.nodes()) {
    for (const Dim& dim : graph.type(node.outputs[0]).shape) {
      if (dim.name() == batch_name) return dim.size;
    }
  }
  return 1;
}

double flops(const Graph& graph, const Node& node) {
  if (node.op->flops) return node.op->flops({graph, node});
  if (node.inputs.empty() || node.op->traits.view) return 0;
  return static_cast<double>(
      std::max(graph.type(node.inputs[0]).elements(), graph.type(node.outputs[0]).elements()));
}

}  // namespace dagweft
