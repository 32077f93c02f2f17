#include <dagweft/interop/import/source/source.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include <dagweft/interop/import/limits.hpp>
#include <dagweft/ir/model/sections.hpp>

namespace dagweft::importer {
namespace {

/// An initializer is looked at once for each of its readers.
void spend_on_looking(const OnnxGraph& graph, Budget& budget) {
  std::map<std::string_view, int64_t> sizes;
  for (const OnnxTensor& tensor : graph.initializers) {
    int64_t& size = sizes[tensor.name];
    if (tensor.values) size = tensor.values->size() / cost_of_computing;
    for (const auto& [key, text] : tensor.notes) size += std::ssize(key) + std::ssize(text);
  }
  for (const OnnxNode& node : graph.nodes) {
    int64_t read = 0;
    for (const std::string& input : node.inputs) read += sizes[input];
    budget.spend(read);
    if (node.op == "Identity" && !node.outputs.empty()) sizes[node.outputs[0]] = read;
  }
}

Diagnostic folded_norms_warning(const std::vector<std::string>& places) {
  return {.message = "the exporter folded batch norms into the layers before them",
          .notes = {fmt::format("{} in all, the first at `{}`", places.size(), places[0]),
                    "predictions are right, but without its norms the model may fail to fine-tune"},
          .help =
              "to keep them, export `model.train()` with `optimize=False`; or, with "
              "`dynamo=False`, pass `training=TrainingMode.TRAINING, do_constant_folding=False`",
          .severity = Severity::warning,
          .code = Code::onnx_import};
}

/// The parameters whose role is only a guess. A name that ends in `weight` or `bias` is safe.
std::vector<std::string> doubtful_parameters(const Object& sections) {
  std::vector<std::string> names;
  for (const Member& parameter : members_of(sections["parameters"])) {
    if (!parameter.key.ends_with("weight") && !parameter.key.ends_with("bias"))
      names.push_back(parameter.key);
  }
  return names;
}

}  // namespace

Recovery recover_source(OnnxModel& model, Budget budget) {
  spend_on_looking(model.graph, budget);
  std::optional<Recovery> recovery = recover_own_export(model);
  if (!recovery) recovery = recover_torch_export(model);
  if (!recovery) recovery = recover_by_guessing(model);
  if (!recovery->folded_norms.empty())
    recovery->warnings.push_back(folded_norms_warning(recovery->folded_norms));
  return std::move(*recovery);
}

void warn_of_guesses(const Object& sections, Recovery& recovery) {
  const std::string remedy = "; PyTorch's exporter with `dynamo=True` states which are which";
  if (const std::vector<std::string> names = doubtful_parameters(sections); !names.empty()) {
    recovery.warnings.push_back(
        warning_about(names, "the file does not mark its parameters, and these will learn",
                      "set `\"trainable\": false` on any that should not" + remedy));
  }
  if (!recovery.supposed_buffers.empty()) {
    recovery.warnings.push_back(warning_about(
        recovery.supposed_buffers, "the file does not mark its buffers, and these will not learn",
        "move any that should from `constants` to `parameters`" + remedy));
  }
}

std::optional<Recovery> recover_own_export(OnnxModel& model) {
  const Json record = take_entry(model, std::string(interop::training_key));
  if (!record.is_object()) return std::nullopt;
  const auto listed = [&](const char* key) {
    std::set<std::string_view> names;
    for (const Json& name : items_of(record[key])) {
      if (name.is_text()) names.insert(name.text());
    }
    return names;
  };
  const std::set<std::string_view> parameters = listed("parameters");
  const std::set<std::string_view> frozen = listed("frozen");
  for (OnnxTensor& tensor : model.graph.initializers) {
    tensor.role = Role::constant;
    if (is_real(tensor.type) && parameters.contains(tensor.name)) tensor.role = Role::parameter;
    if (is_real(tensor.type) && frozen.contains(tensor.name)) tensor.role = Role::frozen;
    // What the exporter rearranges has a name such as `fc.weight/transposed`.
    tensor.is_original = tensor.name.find('/') == std::string::npos;
    if (tensor.is_original) tensor.path = tensor.name;
  }
  std::map<std::string_view, Object> layers;
  for (const Member& layer : members_of(record["layers"])) {
    if (layer.value.is_object()) layers[layer.key] = layer.value.object();
  }
  for (OnnxNode& node : model.graph.nodes) node.training = std::move(layers[node.name]);
  model.constants_may_learn = false;
  return Recovery();
}

bool is_made_up(std::string_view name) {
  return name.starts_with("onnx::") || name.starts_with("val_") || name.starts_with('/') ||
         name.find_first_not_of("0123456789") == std::string_view::npos;
}

Diagnostic warning_about(const std::vector<std::string>& names, std::string_view message,
                         std::string help) {
  return {
      .message = fmt::format("{}: {}", message, quoted_list({names.begin(), names.end()}, "and")),
      .help = std::move(help),
      .severity = Severity::warning,
      .code = Code::onnx_import};
}

}  // namespace dagweft::importer
