// Files that record nothing of their source, such as those of PyTorch's older exporter.

#include <algorithm>
#include <set>

#include <dagweft/interop/import/naming.hpp>
#include <dagweft/interop/import/source/folded_copies.hpp>
#include <dagweft/interop/import/source/guessed_roles.hpp>
#include <dagweft/interop/import/source/source.hpp>

namespace dagweft::importer {
namespace {

/// Exporters store equal tensors once, and name the others with an `Identity`. Those are not tied.
void separate_aliases(OnnxGraph& graph) {
  std::map<std::string, size_t, std::less<>> places;
  for (size_t place = 0; place < graph.initializers.size(); ++place)
    places[graph.initializers[place].name] = place;
  std::erase_if(graph.nodes, [&](const OnnxNode& node) {
    if (node.op != "Identity" || node.inputs.size() != 1 || node.outputs.size() != 1 ||
        !node.attributes.empty() || !places.contains(node.inputs[0])) {
      return false;
    }
    OnnxTensor alias = graph.initializers[places[node.inputs[0]]];
    alias.name = node.outputs[0];
    places[alias.name] = graph.initializers.size();
    graph.initializers.push_back(std::move(alias));
    return true;
  });
}

/// A weight that identifies the node's layer, even if the exporter merged its all-ones and
/// all-zeros tensors with other layers'.
const OnnxTensor* distinct_weight(const OnnxNode& node, GraphEditor& editor) {
  for (const std::string& input : node.inputs) {
    const OnnxTensor* tensor = editor.reals(input);
    if (tensor && !tensor->values->is_uniform()) return tensor;
  }
  for (const std::string& input : node.inputs) {
    const OnnxNode* product = node.op == "Add" ? editor.maker_of(input) : nullptr;
    if (product && product->op == "MatMul") return distinct_weight(*product, editor);
  }
  return nullptr;
}

/// Optimizers merge the ones and zeros of an untrained model without leaving a trace.
void untie_uniform_tensors(OnnxGraph& graph, GraphEditor& editor) {
  std::map<std::pair<const OnnxTensor*, const OnnxTensor*>, std::string> by_layer;
  std::set<const OnnxTensor*> taken;
  for (OnnxNode& node : graph.nodes) {
    for (std::string& input : node.inputs) {
      const OnnxTensor* stored = editor.reals(input);
      if (!stored || stored->values->size() == 1 || !stored->values->is_uniform()) continue;
      const OnnxTensor* layer = distinct_weight(node, editor);
      std::string& name = by_layer[{stored, layer}];
      if (taken.insert(stored).second) {
        name = input;
      } else if (name.empty() || !layer) {
        OnnxTensor& copy = editor.add(*stored);
        copy.path.clear();
        copy.is_original = false;
        name = copy.name;
      }
      input = name;
    }
  }
}

/// PyTorch starts the row of `padding_idx` as zeros and never changes it. No other row is so.
void restore_padding_row(OnnxNode& node, GraphEditor& editor, std::set<const OnnxTensor*>& plain) {
  const OnnxTensor* table =
      node.op == "Gather" && !node.inputs.empty() ? editor.reals(node.inputs[0]) : nullptr;
  if (!table || table->shape.size() != 2 || !table->path.ends_with(".weight")) return;
  if (plain.contains(table)) return;
  const int64_t width = table->shape[1];
  Sizes rows;
  for (int64_t row = 0; row < table->shape[0]; ++row) {
    const auto values = std::span(table->values->reals).subspan(row * width, width);
    if (std::ranges::all_of(values, [](float value) { return value == 0; })) rows.push_back(row);
  }
  if (rows.size() == 1 && table->shape[0] > 1) {
    node.training.set("padding_idx", rows[0]);
  } else {
    plain.insert(table);
  }
}

/// A convolution's weight and bias both have generated names only if a batch norm was folded into
/// them.
bool has_folded_norm(const OnnxNode& node, GraphEditor& editor) {
  const auto is_folded = [&](const std::string& name) {
    return editor.reals(name) && name.starts_with("onnx::Conv");
  };
  return node.op == "Conv" && node.inputs.size() == 3 && is_folded(node.inputs[1]) &&
         is_folded(node.inputs[2]);
}

/// Other tools keep such names when they rewrite a file of PyTorch's.
bool is_matrix_of_pytorch(const OnnxTensor& tensor) {
  return tensor.path.ends_with(".weight") && tensor.shape.size() == 2 && tensor.shape[1] > 1;
}

void recover_traced_layers(OnnxGraph& graph, GraphEditor& editor, Recovery& recovery) {
  std::set<const OnnxTensor*> plain_tables;
  for (OnnxNode& node : graph.nodes) {
    if (has_folded_norm(node, editor)) {
      const std::string module = module_around(node);
      recovery.folded_norms.push_back(module.empty() ? node.name : module);
    }
    restore_padding_row(node, editor, plain_tables);
  }
  tie_folded_copies(graph, editor);
}

}  // namespace

Recovery recover_by_guessing(OnnxModel& model) {
  OnnxGraph& graph = model.graph;
  const auto is_of_newer_exporter = [](const OnnxNode& node) {
    return node.name.starts_with("node_");
  };
  const bool is_traced =
      model.producer == "pytorch" && std::ranges::none_of(graph.nodes, is_of_newer_exporter);
  separate_aliases(graph);
  GraphEditor editor(graph);
  for (OnnxTensor& tensor : editor.initializers()) {
    if (!is_made_up(tensor.name)) tensor.path = tensor.name;
    tensor.is_original = is_traced ? !tensor.path.empty() : is_matrix_of_pytorch(tensor);
  }
  if (!is_traced) untie_uniform_tensors(graph, editor);
  Recovery recovery{.is_guessed = true, .supposed_buffers = guess_roles(graph, editor, is_traced)};
  if (is_traced) {
    recover_traced_layers(graph, editor, recovery);
    model.constants_may_learn = std::ranges::none_of(editor.initializers(), &OnnxTensor::learns);
  }
  editor.finish();
  return recovery;
}

}  // namespace dagweft::importer
