#include <dagweft/ir/graph_text.hpp>

#include <fmt/ranges.h>

#include <optional>

#include <dagweft/ir/array.hpp>
#include <dagweft/ir/graph_json.hpp>
#include <dagweft/ir/op.hpp>

namespace dagweft {
namespace {

constexpr size_t longest_attribute = 60;
constexpr int64_t most_shown_elements = 8;

std::string value_list(const std::vector<Value>& values) {
  std::string text;
  for (const Value value : values) text += fmt::format("{}%{}", text.empty() ? "" : ", ", value.id);
  return text;
}

/// `shape` and `dtype` only state the type of the result, which the line shows anyway.
bool is_worth_showing(const Field& field, const Json& value) {
  return !value.is_null() && value != field.fallback && field.name != "shape" &&
         field.name != "dtype";
}

std::string attribute_text(const Json& value) {
  const std::string text = to_string(value);
  const bool is_long = !value.is_text() && text.size() > longest_attribute;
  return is_long ? text.substr(0, longest_attribute) + "..." : text;
}

std::vector<std::string> argument_texts(const Node& node) {
  std::vector<std::string> texts;
  if (!node.inputs.empty()) texts.push_back(value_list(node.inputs));
  for (const Field& field : node.op->attributes) {
    const Json& value = node.attributes[field.name];
    if (!is_worth_showing(field, value)) continue;
    texts.push_back(fmt::format("{}={}", field.name, attribute_text(value)));
  }
  if (node.data) {
    const bool is_small = node.data->size() <= most_shown_elements;
    texts.push_back(is_small ? to_string(Json(elements_of(*node.data))) : "...");
  }
  return texts;
}

std::string node_line(const Graph& graph, const Node& node) {
  std::vector<std::string> types;
  types.reserve(node.outputs.size());
  for (const Value output : node.outputs) types.push_back(to_string(graph.type(output)));
  std::string line = fmt::format("  {} = {}({}) : {}", value_list(node.outputs), node.op->name,
                                 fmt::join(argument_texts(node), ", "), fmt::join(types, ", "));
  if (!node.after.empty()) line += " after " + value_list(node.after);
  if (node.provenance.origin) line += "  # " + node.provenance.origin->path;
  return line + "\n";
}

}  // namespace

std::string to_text(const Graph& graph) {
  std::string text;
  std::optional<Phase> phase;
  for (const Node& node : graph.nodes()) {
    if (phase != node.provenance.phase) {
      phase = node.provenance.phase;
      text += fmt::format("{}:\n", phase_names.at(static_cast<size_t>(*phase)));
    }
    text += node_line(graph, node);
  }
  for (const Output& output : graph.outputs) {
    text += fmt::format("output {} = %{}\n", output.name, output.value.id);
  }
  for (const Update& update : graph.updates) {
    text += fmt::format("assign %{} = %{}\n", update.variable.id, update.value.id);
  }
  return text;
}

}  // namespace dagweft
