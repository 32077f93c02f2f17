// Files of PyTorch's newer exporter. Each node records the call that it came from, with the
// arguments that it had before the optimizer ran.

#include <algorithm>
#include <cmath>

#include <dagweft/interop/import/source/merged_layers.hpp>
#include <dagweft/interop/import/source/source.hpp>
#include <dagweft/interop/import/source/torch_tensors.hpp>

namespace dagweft::importer {
namespace {

bool takes_bias(const OnnxNode& node) {
  return node.op == "Conv" || node.op == "ConvTranspose" || node.op == "Gemm";
}

/// 0 if the node is malformed, which its rule will say.
int64_t outputs_of_layer(const OnnxNode& node, const OnnxTensor& weight) {
  if (weight.shape.size() < 2) return 0;
  const auto integer = [&](const char* name, int64_t fallback) {
    return node.attributes[name].is_integer() ? node.attributes[name].integer() : fallback;
  };
  if (node.op == "Gemm") return weight.shape[integer("transB", 0) != 0 ? 0 : 1];
  if (node.op == "Conv") return weight.shape[0];
  return weight.shape[1] * std::clamp<int64_t>(integer("group", 1), 0, weight.shape[0]);
}

/// The optimizer drops a bias that is all zeros, as many are before training.
void restore_bias(OnnxNode& node, const Call& call, GraphEditor& editor) {
  if (!takes_bias(node) || node.inputs.size() != 2) return;
  const bool had_bias =
      call.is("batch_norm") || call.function == "addmm" ||
      ((call.is("conv") || call.is("linear")) && call.argument(2).starts_with('%'));
  const OnnxTensor* weight = editor.reals(node.inputs[1]);
  if (!had_bias || !weight || weight->type != ElementType::float32) return;
  if (const int64_t count = outputs_of_layer(node, *weight); count > 0)
    node.inputs.push_back(editor.add_filled({count}, 0).name);
}

void restore_attention_dropout(OnnxNode& node, const Call& call, GraphEditor& editor) {
  if (node.op != "MatMul" || call.function != "scaled_dot_product_attention") return;
  const OnnxNode* weights = node.inputs.empty() ? nullptr : editor.maker_of(node.inputs[0]);
  const double p = call.number(4).value_or(0);
  if (p == 0 || !weights || (weights->op != "Softmax" && weights->op != "Where")) return;
  node.inputs[0] = editor.insert(
      {.op = "Dropout", .inputs = {node.inputs[0]}, .attributes = {{"ratio", p}}}, node);
}

/// A `detach` becomes an `Identity`, which the optimizer drops. Its readers still name it.
void restore_detach(OnnxNode& node, const Call& call, GraphEditor& editor) {
  const Object detach = {{"op", "detach"}};
  if (node.op == "Identity" && call.function == "detach") node.training = detach;
  for (size_t index = 0; index < node.inputs.size(); ++index) {
    std::string& input = node.inputs[index];
    const std::string_view argument = argument_at(node, call, index);
    if (kind_of(argument) != "detach" || input.empty() || editor.maker_of(argument.substr(1)))
      continue;
    const OnnxNode* maker = editor.maker_of(input);
    if (maker && maker->call == node.call) continue;
    input = editor.insert({.op = "Identity", .inputs = {input}, .training = detach}, node);
  }
}

void restore_settings(OnnxNode& node, const Call& call) {
  if (node.op == "Gather" && call.function == "embedding") {
    const double row = call.number(2).value_or(-1);
    if (row >= 0 && row <= INT32_MAX) node.training.set("padding_idx", std::llround(row));
  }
  if (node.op == "BatchNormalization" && call.is("batch_norm") && call.arguments.size() >= 2) {
    if (const std::optional<double> momentum = call.number(call.arguments.size() - 2))
      node.attributes.set("momentum", 1 - *momentum);
  }
}

void add_warnings(const TorchTensors& tensors, Diagnostics& warnings) {
  const std::string help = "export with `optimize=False` to train as PyTorch does";
  if (const std::vector<std::string> paths = tensors.computed_away(); !paths.empty()) {
    warnings.push_back(warning_about(
        paths, "the exporter stored a function of these parameters, which learns in their place",
        help));
  }
  if (const std::vector<std::string> paths = tensors.dropped(); !paths.empty()) {
    warnings.push_back(warning_about(
        paths, "the exporter left out these parameters, whose values made no difference", help));
  }
}

}  // namespace

std::optional<Recovery> recover_torch_export(OnnxModel& model) {
  std::vector<State> signature = signature_of(model.graph);
  const auto has_call = [](const OnnxNode& node) { return !node.call.empty(); };
  if (signature.empty() || std::ranges::none_of(model.graph.nodes, has_call)) return std::nullopt;
  repeat_merged_layers(model.graph, signature);
  Recovery recovery;
  GraphEditor editor(model.graph);
  TorchTensors tensors(std::move(signature), model.graph.nodes, editor);
  for (OnnxNode& node : model.graph.nodes) {
    const Call call(node);
    restore_bias(node, call, editor);
    if (takes_bias(node) && call.is("batch_norm")) {
      recovery.folded_norms.push_back(node.module.empty() ? node.name : node.module);
      tensors.own_inputs(node);
    } else {
      tensors.identify_inputs(node, call);
    }
    restore_attention_dropout(node, call, editor);
    restore_detach(node, call, editor);
    restore_settings(node, call);
  }
  add_warnings(tensors, recovery.warnings);
  editor.finish();
  model.constants_may_learn = false;
  return recovery;
}

}  // namespace dagweft::importer
