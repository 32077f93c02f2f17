#include <dagweft/interop/import/source/guessed_roles.hpp>

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include <dagweft/interop/import/source/torch_record.hpp>
#include <dagweft/support/text.hpp>

namespace dagweft::importer {
namespace {

using Names = std::set<std::string_view>;

/// Judged by the last word: `pixel_mean`, `causal_mask`, `inv_freq`, `cos_cached`.
bool has_name_of_buffer(std::string_view path) {
  static const Names words = {"mean",  "std",    "var",    "variance", "mask", "pe",  "freq",
                              "freqs", "cached", "window", "eps",      "cos",  "sin", "cis"};
  const std::string leaf = lower_case(std::string(path.substr(path.rfind('.') + 1)));
  if (leaf.starts_with("log")) return false;
  return leaf.starts_with("running_") || words.contains(leaf.substr(leaf.rfind('_') + 1));
}

bool has_huge_values(const OnnxTensor& tensor) {
  return !std::ranges::all_of(tensor.values->reals, [](float x) { return std::abs(x) < 1e4F; });
}

bool is_triangular_mask(const OnnxTensor& tensor) {
  if (tensor.shape.size() < 2 || tensor.shape.back() < 3) return false;
  const int64_t side = tensor.shape.back();
  const std::vector<float>& values = tensor.values->reals;
  const auto is_bit = [](float value) { return value == 0 || value == 1; };
  if (std::ssize(values) != side * side || !std::ranges::all_of(values, is_bit)) return false;
  for (int64_t row = 0; row < side; ++row) {
    for (int64_t column = 0; column < row; ++column) {
      if (values[row * side + column] != values[side] || values[column * side + row] != values[1])
        return false;
    }
  }
  return values[1] != values[side];
}

/// The table of "Attention is all you need", whose first column is the sine of the position.
bool is_position_code(const OnnxTensor& tensor) {
  const std::vector<float>& values = tensor.values->reals;
  const int64_t width = tensor.shape.empty() ? 1 : tensor.shape.back();
  const int64_t rows = std::ssize(values) / width;
  const auto is_sine = [&](int64_t row) {
    return std::abs(values[row * width] - std::sin(static_cast<double>(row))) < 1e-5;
  };
  return rows > 1 && std::ranges::all_of(std::views::iota(0, rows > 2 ? 3 : 2), is_sine);
}

/// What sizes, scales and other settings of nodes are computed from.
Names values_behind_settings(const OnnxGraph& graph) {
  static const Names all = {"ConstantOfShape", "If", "Range"};
  static const Names later = {"CenterCropPad", "Dropout", "Expand", "OneHot", "Pad",     "Reshape",
                              "Resize",        "Slice",   "Split",  "Tile",   "Upsample"};
  Names values;
  for (const OnnxNode& node : graph.nodes | std::views::reverse) {
    const auto is_setting = [&](const std::string& name) { return values.contains(name); };
    const bool feeds_one =
        node.op != "Shape" && node.op != "Size" && std::ranges::any_of(node.outputs, is_setting);
    const bool takes_all = feeds_one || all.contains(node.op);
    if (!takes_all && !later.contains(node.op)) continue;
    for (const std::string& input : node.inputs | std::views::drop(takes_all ? 0 : 1)) {
      if (!input.empty()) values.insert(input);
    }
  }
  return values;
}

/// Statistics, masks, tables of angles and weights of classes.
void add_fixed_inputs(const OnnxNode& node, Names& values) {
  static const std::map<std::string_view, std::vector<size_t>> places = {
      {"Attention", {3}},
      {"BatchNormalization", {3, 4}},
      {"NegativeLogLikelihoodLoss", {2}},
      {"RotaryEmbedding", {1, 2}},
      {"SoftmaxCrossEntropyLoss", {2}}};
  const auto found = places.find(node.op);
  if (found == places.end()) return;
  for (const size_t place : found->second) {
    if (place < node.inputs.size()) values.insert(node.inputs[place]);
  }
}

/// The `mean` and `std` of `(x - mean) / std`, where `x` is an input of the model.
Names input_statistics(const OnnxGraph& graph, GraphEditor& editor) {
  Names raw;
  for (const OnnxInput& input : graph.inputs) {
    if (!editor.reals(input.name)) raw.insert(input.name);
  }
  Names statistics;
  for (const OnnxNode& node : graph.nodes) {
    const bool scales = node.op == "Sub" || node.op == "Div";
    if (!scales && node.op != "Cast" && node.op != "Transpose") continue;
    if (node.inputs.empty() || node.outputs.empty() || !raw.contains(node.inputs[0])) continue;
    raw.insert(node.outputs[0]);
    const OnnxTensor* operand = scales ? editor.reals(node.inputs.back()) : nullptr;
    if (operand && operand->values->size() > 1) statistics.insert(operand->name);
  }
  return statistics;
}

/// Exporters also store the literals of formulas as initializers, and those have a single element.
Role role_by_values(const OnnxTensor& tensor, bool names_are_state) {
  const bool is_state = names_are_state && !tensor.path.empty();
  const bool is_exporters = tensor.name.starts_with("val_") ||
                            tensor.name.find("/Constant") != std::string::npos ||
                            (tensor.values->size() == 1 && !is_state);
  return is_exporters || has_huge_values(tensor) ? Role::unknown : Role::parameter;
}

}  // namespace

std::vector<std::string> guess_roles(const OnnxGraph& graph, GraphEditor& editor,
                                     bool names_are_state) {
  Names fixed = values_behind_settings(graph);
  for (const OnnxNode& node : graph.nodes) add_fixed_inputs(node, fixed);
  const Names statistics = input_statistics(graph, editor);
  std::vector<std::string> supposed_buffers;
  for (OnnxTensor& tensor : editor.initializers()) {
    if (!editor.reals(tensor.name) || !tensor.values || tensor.values->reals.empty()) continue;
    tensor.role = fixed.contains(tensor.name) ? Role::constant : noted_role(tensor);
    if (tensor.role != Role::unknown) continue;
    if (has_name_of_buffer(tensor.path) || statistics.contains(tensor.name) ||
        is_triangular_mask(tensor) || is_position_code(tensor)) {
      tensor.role = Role::constant;
      tensor.is_original = !tensor.path.empty();
      if (!tensor.path.empty() && tensor.values->size() > 1)
        supposed_buffers.push_back(tensor.path);
    } else {
      tensor.role = role_by_values(tensor, names_are_state);
    }
  }
  return supposed_buffers;
}

}  // namespace dagweft::importer
