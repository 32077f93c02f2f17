#include <dagweft/ir/passes/verify.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include <dagweft/ir/op.hpp>

namespace dagweft {
namespace {

std::string node_label(const Node& node) {
  const auto& origin = node.provenance.origin;
  return fmt::format("`{}`{}", node.op->name, origin ? " of `" + origin->path + "`" : "");
}

bool has_same_layout(const TensorType& a, const TensorType& b) {
  return a.dtype == b.dtype && sizes_of(a.shape) == sizes_of(b.shape);
}

std::string fault_in_nodes(const Graph& graph) {
  std::unordered_map<std::string_view, Value> inputs;
  std::unordered_map<std::string_view, Value> variables;
  for (const Node& node : graph.nodes()) {
    const auto is_later = [&](Value value) { return value >= node.outputs[0]; };
    if (std::ranges::any_of(node.after, is_later)) {
      return node_label(node) + " must run after a node that follows it";
    }
    if (!node.is(OpId::input) && !node.is(OpId::variable)) continue;
    const std::string& name = node.name();
    const Value first =
        (node.is(OpId::input) ? inputs : variables).emplace(name, node.outputs[0]).first->second;
    if (!has_same_layout(graph.type(first), graph.type(node.outputs[0]))) {
      return fmt::format("`{}` has two types", name);
    }
  }
  return {};
}

std::string fault_in_updates(const Graph& graph) {
  std::set<std::string_view> updated;
  for (const Update& update : graph.updates) {
    if (std::max(update.variable, update.value).id >= graph.value_count()) {
      return "an update names a value that no node makes";
    }
    const Node& variable = graph.producer(update.variable);
    if (!variable.is(OpId::variable))
      return node_label(variable) + " is updated, but is no variable";
    const std::string& name = variable.name();
    if (!updated.insert(name).second) return fmt::format("`{}` is updated twice", name);
    if (!has_same_layout(graph.type(update.variable), graph.type(update.value))) {
      return fmt::format("`{}` is {}, but its update is {}", name,
                         to_string(graph.type(update.variable)),
                         to_string(graph.type(update.value)));
    }
  }
  return {};
}

}  // namespace

std::string find_graph_fault(const Graph& graph) {
  for (const Output& output : graph.outputs) {
    if (output.value.id < graph.value_count()) continue;
    return fmt::format("no node makes the output `{}`", output.name);
  }
  const std::string fault = fault_in_nodes(graph);
  return fault.empty() ? fault_in_updates(graph) : fault;
}

}  // namespace dagweft
