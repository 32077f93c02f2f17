#include <dagweft/interop/pretrained/pretrained.hpp>

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>

#include <dagweft/interop/pretrained/inputs.hpp>
#include <dagweft/ir/model/escaping.hpp>
#include <dagweft/ir/model/sections.hpp>
#include <dagweft/ir/op.hpp>
#include <dagweft/runtime/stored/stored_model.hpp>

namespace dagweft::interop {
namespace pretrained {
namespace {

namespace fs = std::filesystem;
using List = Json::List;

constexpr int64_t max_labels = 1'000'000;

/// As transformers counts them, or timm.
int64_t count_labels(Settings& settings) {
  const Json named = settings.at("id2label");
  if (named.is_object()) return std::ssize(named.object());
  for (const char* key : {"num_labels", "num_classes", "pretrained_cfg.num_classes"}) {
    const Json count = settings.at(key);
    if (count.is_null()) continue;
    if (count.is_integer() && count.integer() >= 0 && count.integer() <= max_labels)
      return count.integer();
    throw unsupported(key, count, fmt::format("it may be from 0 to {}", max_labels));
  }
  return 2;
}

/// A name that comes again, as ImageNet's `crane` does, gets its number after it.
std::vector<std::string> label_names(Settings& settings) {
  const bool is_timm = settings.at("model_type").is_null();
  const Json named = settings.at(is_timm ? "label_names" : "id2label");
  std::map<std::string, Json, std::less<>> by_number;
  for (const Member& label : members_of(named)) by_number[label.key] = label.value;
  for (size_t index = 0; named.is_list() && index < named.list().size(); ++index)
    by_number[std::to_string(index)] = named.list()[index];

  std::vector<std::string> names;
  std::set<std::string> taken;
  for (int64_t index = 0, count = settings.at("num_labels").integer(); index < count; ++index) {
    const std::string number = std::to_string(index);
    const Json& given = by_number[number];
    std::string name = is_timm ? number : "LABEL_" + number;
    if (!given.is_null()) name = given.is_text() ? given.text() : to_string(given);
    while (name.empty() || !taken.insert(name).second) name += fmt::format(" ({})", index);
    names.push_back(std::move(name));
  }
  return names;
}

Object trunk_of(const Json& entry, Settings& settings) {
  Object trunk = entry["trunk"].object();
  for (const Json& key : items_of(entry["keys"])) {
    if (const Json value = settings.at(key.text()); !value.is_null()) trunk.set(key.text(), value);
  }
  for (const Member& var : members_of(entry["vars"])) trunk.set(var.key, var.value);
  // timm passes these to the network's constructor, so each of them matters.
  const Json arguments = settings.at("model_args");
  for (const Member& argument : members_of(arguments)) {
    if (argument.key == "in_chans" || argument.key == "num_classes") continue;
    if (std::ranges::count(items_of(entry["arguments"]), Json(argument.key)) == 0)
      throw unsupported("model_args." + argument.key, argument.value, "");
    trunk.set(argument.key, argument.value);
  }
  return trunk;
}

/// Writes the model of one entry in architectures.json.
class ModelWriter {
 public:
  ModelWriter(const fs::path& folder, const Json& entry, Settings& settings)
      : folder_(folder),
        head_(entry["head"]),
        settings_(settings),
        nodes_{trunk_of(entry, settings)} {
    std::ranges::copy(head_["nodes"].list(), std::back_inserter(nodes_));
    features_ = entry["text"].is_null()
                    ? image_features(entry["image"])
                    : text_features(entry["text"], reads("attention_mask"), folder, settings);
  }

  Pretrained write() {
    const Json output = nodes_.back()["name"];
    const Object blocks = standard_blocks_used();
    if (!head_["task"].is_null()) add_loss(head_["task"].text(), output);
    Object model = {{"version", 1}, {"name", model_name()}};
    if (!features_.vars.empty()) model.set("vars", features_.vars);
    model.set("inputs", features_.inputs);
    if (!head_["parameters"].is_null()) model.set("parameters", head_["parameters"]);
    model.set("blocks", blocks);
    model.set("nodes", nodes_);
    model.set("outputs", List{output});
    if (!head_["task"].is_null()) model.set("train", Object{{"loss", "loss"}});
    if (!features_.sources.empty()) model.set("data", Object{{"inputs", features_.sources}});
    return {.document = {model, folder_}, .fitted = fitted_, .warnings = features_.warnings};
  }

 private:
  bool reads(const char* input) const {
    return std::ranges::any_of(nodes_, [&](const Json& node) {
      return std::ranges::count(items_of(node["inputs"]), Json(input)) > 0;
    });
  }

  /// A snapshot in Hugging Face's cache is named by a hash, under `models--OWNER--NAME`.
  std::string model_name() const {
    const fs::path place = canonical(folder_);
    if (place.parent_path().filename() != "snapshots") return place.filename();
    const std::string repository = place.parent_path().parent_path().filename();
    const size_t mark = repository.rfind("--");
    return repository.substr(mark == std::string::npos ? 0 : mark + 2);
  }

  Object standard_blocks_used() const {
    const std::string& trunk = nodes_[0]["op"].text();
    Object blocks = {{trunk, "std:" + trunk}};
    for (const Json& node : head_["nodes"].list()) {
      if (!find_op(node["op"].text())) blocks.set(node["op"].text(), "std:parts");
    }
    return blocks;
  }

  void add_target(const char* name, const List& shape, const char* loss, const Json& output) {
    Object input = {{"shape", shape}};
    Object node = {{"name", "loss"}, {"op", loss}, {"inputs", List{output, name}}};
    if (node["op"] == Json("cross_entropy")) {
      input.set("dtype", "int32");
      if (shape.size() > 1) node.set("dim", 2);
    }
    features_.inputs.set(name, input);
    nodes_.emplace_back(std::move(node));
  }

  void name_classes(const char* target) {
    fitted_.inputs[target].classes = label_names(settings_);
    escape_dollars(features_.sources.set(target, Object{{"classes", fitted_[target].classes}}));
  }

  /// Each of several numbers has a column, which predictions are named after.
  void name_columns() {
    for (const std::string& name : label_names(settings_))
      fitted_.inputs["label"].columns.push_back({.name = name});
    escape_dollars(features_.sources.set("label", Object{{"columns", label_names(settings_)}}));
  }

  /// The loss is what tells `predict` that the outputs are the scores of classes.
  void add_loss(const std::string& task, const Json& output) {
    if (task != "classes") {
      add_target("labels", {"batch", "time"}, "cross_entropy", output);
      if (task == "token_classes") name_classes("labels");
      return;
    }
    const Json count = settings_.at("num_labels");
    const Json problem = settings_.at("problem_type");
    const bool is_multi_label = problem == Json("multi_label_classification");
    if (is_multi_label || problem == Json("regression") || count == Json(1)) {
      add_target("label", {"batch", count},
                 is_multi_label ? "binary_cross_entropy_with_logits" : "mse_loss", output);
      return name_columns();
    }
    add_target("label", {"batch"}, "cross_entropy", output);
    name_classes("label");
  }

  const fs::path& folder_;
  const Json& head_;
  Settings& settings_;
  List nodes_;
  Features features_;
  Fitted fitted_;
};

/// transformers passes over such keys too, but a later release of it may not.
Diagnostics unknown_keys(Settings& settings) {
  const Json harmless = table_entry("harmless", settings);
  Diagnostics warnings;
  for (const Member* member : settings.unread()) {
    const auto fits = [&](const Json& pattern) {
      return fnmatch(pattern.text().c_str(), member->key.c_str(), 0) == 0;
    };
    if (std::ranges::any_of(harmless.list(), fits)) continue;
    warnings.push_back(
        {.message = fmt::format("`{}` is no setting of this architecture, and is passed over",
                                member->key),
         .span = member->key_span,
         .severity = Severity::warning,
         .code = Code::unknown_key});
  }
  return warnings;
}

void require_files(const fs::path& folder) {
  if (!exists(folder / "config.json")) {
    throw Error(
        Code::file, fmt::format("`{}` has no `config.json`", folder.string()), {},
        "name a folder from Hugging Face, as `hf download MODEL --local-dir FOLDER` makes one");
  }
  if (exists(folder / "model.safetensors") || exists(folder / "model.safetensors.index.json"))
    return;
  throw Error(
      Code::weights, fmt::format("`{}` has no `model.safetensors`", folder.string()), {},
      exists(folder / "pytorch_model.bin")
          ? "dagweft reads no pickles; load the model in Python, and save it with `save_pretrained`"
          : "download the weights too");
}

void add_weights(Pretrained& model, const fs::path& folder) {
  const Network network =
      build_network(model.document, build_options(model.fitted, Mode::inference));
  std::vector<ArrayEntry> wanted;
  std::set<std::string> seen;
  for (const Node* variable : network.graph.nodes_of(OpId::variable)) {
    const TensorType& type = network.graph.type(variable->outputs[0]);
    if (seen.insert(variable->name()).second)
      wanted.push_back({variable->name(), sizes_of(type.shape), type.dtype});
  }
  WeightMatch match = match_weights(wanted, open_weights(folder),
                                    {.source_name = fmt::format("`{}`", folder.string())});
  for (Diagnostic& found : match.diagnostics) {
    if (found.severity == Severity::error)
      found.help = "the weights are not those of the network in `config.json`";
  }
  if (has_errors(match.diagnostics)) throw Error(std::move(match.diagnostics));
  model.weights = std::move(match.usable);
  std::ranges::move(match.diagnostics, std::back_inserter(model.warnings));
}

}  // namespace
}  // namespace pretrained

Pretrained import_pretrained(const std::filesystem::path& folder) try {
  pretrained::require_files(folder);
  pretrained::Settings settings(folder);
  settings.set("num_labels", pretrained::count_labels(settings));
  const Json entry = table_entry("folder", settings);
  if (entry.is_null()) {
    throw Error(Code::missing_key,
                fmt::format("`{}` has neither transformers' `model_type` nor timm's `architecture`",
                            (folder / "config.json").string()));
  }
  table_entry("any_folder", settings);
  Pretrained model = pretrained::ModelWriter(folder, entry, settings).write();
  std::ranges::move(pretrained::unknown_keys(settings), std::back_inserter(model.warnings));
  pretrained::add_weights(model, folder);
  return model;
} catch (Error& error) {
  error.classify(Code::weights);
  throw;
}

}  // namespace dagweft::interop
