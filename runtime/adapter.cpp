#include <dagweft/runtime/adapter.hpp>

#include <algorithm>

#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/passes/lora.hpp>
#include <dagweft/support/file.hpp>

namespace dagweft {
namespace {

/// PEFT wraps a model twice.
constexpr std::string_view peft_prefix = "base_model.model.";

/// For each layer with an adapter, whether its weight is [in, out].
std::map<std::string, bool> adapted_layers(const LoadedModel& loaded) {
  const Json& patterns = loaded.settings()["lora"]["nodes"];
  std::map<std::string, bool> layers;
  for (const Node& node : loaded.network().graph.nodes()) {
    // The layer's own product follows those of its adapter.
    if (is_lora_target(node, patterns))
      layers[node.provenance.origin->path] = !attr::Dense(node).transposed();
  }
  return layers;
}

/// The layers that learn whole. Their buffers, such as running means, change too.
std::vector<const LayerInstance*> saved_layers(const Network& network) {
  const auto learns = [&](Value value) {
    const Node& variable = network.graph.producer(value);
    return attr::Variable(variable).trainable() && !is_adapter_weight(variable.name());
  };
  std::vector<const LayerInstance*> layers;
  for (const LayerInstance& part : network.parts) {
    if (std::ranges::any_of(part.variables, learns)) layers.push_back(&part);
  }
  return layers;
}

Object peft_config(const LoadedModel& loaded) {
  Json::List targets;
  bool fan_in_fan_out = false;
  for (const auto& [path, is_in_out] : adapted_layers(loaded)) {
    targets.emplace_back(path);
    fan_in_fan_out |= is_in_out;
  }
  Json::List saved;
  for (const LayerInstance* layer : saved_layers(loaded.network())) {
    saved.emplace_back(layer->origin->path);
  }
  const Json& settings = loaded.settings()["lora"];
  return {{"peft_type", "LORA"},
          {"r", settings["r"]},
          {"lora_alpha", settings["alpha"]},
          {"lora_dropout", settings["dropout"]},
          {"fan_in_fan_out", fan_in_fan_out},
          {"target_modules", targets},
          {"modules_to_save", saved}};
}

std::set<std::string> adapter_weights(const LoadedModel& loaded) {
  std::set<std::string> names;
  for (const ArrayEntry& entry : loaded.weight_entries()) {
    if (is_adapter_weight(entry.name)) names.insert(entry.name);
  }
  for (const LayerInstance* layer : saved_layers(loaded.network())) {
    for (const Value value : layer->variables)
      names.insert(loaded.network().graph.producer(value).name());
  }
  return names;
}

Array merged_weight(const LoadedModel& loaded, const std::string& layer, bool is_in_out) {
  Array weight = loaded.read(layer + ".weight");
  const Array down = loaded.read(layer + std::string(lora_down_suffix));
  const Array up = loaded.read(layer + std::string(lora_up_suffix));
  const int64_t rank = down.shape()[0];
  const int64_t inputs = down.shape()[1];
  const int64_t outputs = up.shape()[0];
  const double scale = lora_scale(loaded.settings()["lora"]);
  const std::span<const float> a = down.floats();
  const std::span<const float> b = up.floats();
  const std::span<float> sums = weight.floats();
  for (int64_t out = 0; out < outputs; ++out) {
    for (int64_t in = 0; in < inputs; ++in) {
      double change = 0;
      for (int64_t k = 0; k < rank; ++k) change += double{b[out * rank + k]} * a[k * inputs + in];
      sums[is_in_out ? in * outputs + out : out * inputs + in] +=
          static_cast<float>(scale * change);
    }
  }
  return weight;
}

}  // namespace

bool has_adapters(const LoadedModel& loaded) { return !loaded.settings()["lora"].is_null(); }

void write_adapter(const std::filesystem::path& config, const std::filesystem::path& weights,
                   const LoadedModel& loaded, const ArraySource& values) {
  ArraySource adapter{.read = [&](const std::string& name) {
    return values.read(name.substr(peft_prefix.size()));
  }};
  for (const std::string& name : adapter_weights(loaded)) {
    adapter.entries.push_back(loaded.weight_entry(name));
    adapter.entries.back().name.insert(0, peft_prefix);
  }
  write_file(config, to_pretty_string(peft_config(loaded)));
  write_arrays(weights, adapter, {{"format", "pt"}});
}

LoadedModel with_merged_adapters(const LoadedModel& loaded) {
  Document plain = loaded.document();
  plain.root.object().find("train")->value.object().erase("lora");
  LoadedModel merged(std::move(plain), make_onednn_backend(), loaded.fitted());
  const auto read = [&loaded, layers = adapted_layers(loaded)](const std::string& name) {
    const auto layer = layers.find(name.substr(0, name.rfind('.')));
    const bool is_adapted = layer != layers.end() && name.ends_with(".weight");
    return is_adapted ? merged_weight(loaded, layer->first, layer->second) : loaded.read(name);
  };
  merged.load({merged.weight_entries(), read}, {});
  return merged;
}

}  // namespace dagweft
