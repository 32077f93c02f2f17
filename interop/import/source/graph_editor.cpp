#include <dagweft/interop/import/source/graph_editor.hpp>

#include <fmt/format.h>

namespace dagweft::importer {

GraphEditor::GraphEditor(OnnxGraph& graph) : graph_(graph) {
  std::ranges::move(graph.initializers, std::back_inserter(initializers_));
  for (OnnxTensor& tensor : initializers_) stored_[tensor.name] = &tensor;
  for (const OnnxInput& input : graph.inputs) makers_[input.name] = nullptr;
  for (const OnnxNode& node : graph.nodes) {
    for (const std::string& output : node.outputs) makers_[output] = &node;
  }
}

OnnxTensor* GraphEditor::reals(std::string_view name) {
  const auto found = stored_.find(name);
  if (name.empty() || found == stored_.end()) return nullptr;
  OnnxTensor* tensor = found->second;
  return tensor->values && !tensor->values->reals.empty() ? tensor : nullptr;
}

const OnnxNode* GraphEditor::maker_of(std::string_view name) const {
  const auto found = makers_.find(name);
  return name.empty() || found == makers_.end() ? nullptr : found->second;
}

bool GraphEditor::has_value(std::string_view name) const {
  return stored_.contains(name) || makers_.contains(name);
}

std::string GraphEditor::new_name() {
  std::string name;
  while (name.empty() || has_value(name)) name = fmt::format("recovered {}", ++names_made_);
  return name;
}

OnnxTensor& GraphEditor::add(OnnxTensor tensor) {
  tensor.name = new_name();
  OnnxTensor& added = initializers_.emplace_back(std::move(tensor));
  stored_[added.name] = &added;
  return added;
}

OnnxTensor& GraphEditor::add_filled(Sizes shape, float value) {
  ConstantValue values{.reals = std::vector(product(shape), value)};
  return add({.type = ElementType::float32,
              .shape = std::move(shape),
              .values = std::make_shared<const ConstantValue>(std::move(values)),
              .role = Role::constant});
}

std::string GraphEditor::insert(OnnxNode node, const OnnxNode& reader, size_t output) {
  node.name = reader.name;
  if (node.module.empty()) node.module = reader.module;
  node.outputs.resize(std::max(node.outputs.size(), output + 1));
  for (std::string& name : node.outputs) name = new_name();
  return inserted_.emplace(&reader, std::move(node))->second.outputs[output];
}

std::string GraphEditor::transposed(const OnnxTensor& whole, const OnnxNode& reader) {
  return insert({.op = "Transpose", .inputs = {whole.name}}, reader);
}

std::string GraphEditor::reshaped(const OnnxTensor& whole, const Sizes& shape,
                                  const OnnxNode& reader) {
  if (whole.shape == shape) return whole.name;
  return insert({.op = "Reshape", .inputs = {whole.name}, .attributes = {{"shape", shape}}},
                reader);
}

void GraphEditor::finish() {
  std::vector<OnnxNode> nodes;
  for (OnnxNode& node : graph_.nodes) {
    for (auto [added, end] = inserted_.equal_range(&node); added != end; ++added)
      nodes.push_back(std::move(added->second));
    nodes.push_back(std::move(node));
  }
  graph_.nodes = std::move(nodes);
  graph_.initializers.clear();
  std::ranges::move(initializers_, std::back_inserter(graph_.initializers));
}

bool has_same_values(const OnnxTensor& a, const OnnxTensor& b) {
  return a.type == b.type && (a.values == b.values || *a.values == *b.values);
}

bool is_transpose_of(const OnnxTensor& a, const OnnxTensor& b) {
  if (a.type != b.type || b.shape.size() != 2 || a.shape != Sizes{b.shape[1], b.shape[0]})
    return false;
  const int64_t rows = a.shape[0];
  const int64_t columns = a.shape[1];
  for (int64_t at = 0; at < rows * columns; ++at) {
    if (a.values->reals[at] != b.values->reals[at % columns * rows + at / columns]) return false;
  }
  return true;
}

OnnxTensor transpose_of(OnnxTensor tensor) {
  const int64_t rows = tensor.shape[0];
  const int64_t columns = tensor.shape[1];
  ConstantValue moved;
  for (int64_t at = 0; at < rows * columns; ++at)
    moved.append(*tensor.values, at % rows * columns + at / rows);
  tensor.shape = {columns, rows};
  tensor.values = std::make_shared<const ConstantValue>(std::move(moved));
  return tensor;
}

}  // namespace dagweft::importer
