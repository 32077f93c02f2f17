#include <dagweft/interop/export/preprocessing.hpp>

#include <algorithm>

#include <dagweft/data/scaling.hpp>
#include <dagweft/data/text/tokenizer_file.hpp>
#include <dagweft/runtime/predict/prediction.hpp>

namespace dagweft::interop::exporter {
namespace {

/// A run that was never trained has fitted nothing, but its settings may state classes and scales.
Fitted with_stated_settings(const LoadedModel& loaded) {
  Fitted fitted = loaded.fitted();
  const Json& stated = loaded.network().data["inputs"];
  if (!stated.is_object() || stated.object().empty()) return fitted;
  for (const InputSpec& input : input_specs(loaded.network(), true)) {
    if (fitted.inputs.contains(input.name)) continue;
    if (input.standardized()) require_training_rows(input, {}, "mean and deviation");
    fitted.inputs[input.name] = {.classes = setting_texts(input["classes"]),
                                 .scaling = stated_scaling(input, sizes_of(input.shape), false)};
  }
  return fitted;
}

/// The smallest shape for the scaling's entries that broadcasts to that tensor, so that each
/// element gets its own entry.
Sizes shape_of_entries(const Scaling& scaling, const Shape& shape) {
  if (scaling.mean.size() == 1) return {};
  const bool has_rows = !shape.empty() && shape[0].name() == batch_name;
  Sizes sample = sizes_of(Shape(shape.begin() + int{has_rows}, shape.end()));
  for (auto axis = sample.begin(); axis != sample.end(); ++axis) {
    if (*axis != std::ssize(scaling.mean) || product({axis + 1, sample.end()}) != scaling.run)
      continue;
    Sizes along(sample.end() - axis, 1);
    along[0] = *axis;
    return along;
  }
  return sample;
}

Units units_of(const Scaling& scaling, const Shape& shape) {
  const Sizes lengths = shape_of_entries(scaling, shape);
  const Array zeros(lengths, std::vector<double>(product(lengths)));
  Units units{zeros, zeros, scaling.needs_doubles() ? ElementType::float64 : ElementType::float32};
  const int64_t entries = std::ssize(scaling.mean);
  const int64_t run = units.mean.size() == entries ? 1 : scaling.run;
  for (int64_t at = 0; at < units.mean.size(); ++at) {
    units.mean.set(at, scaling.mean[at / run % entries]);
    units.deviation.set(at, scaling.deviation[at / run % entries]);
  }
  return units;
}

Object classes_of_outputs(const LoadedModel& loaded) {
  const Fitted fitted = with_stated_settings(loaded);
  Object classes;
  for (const Prediction& output : predictions_of(loaded.network(), fitted)) {
    const std::optional<Head>& head = output.head;
    if (!head || head->task == Task::regression || fitted[head->target_input].classes.empty())
      continue;
    classes.set(output.name, class_names(loaded.network().graph, *head, fitted));
  }
  return classes;
}

/// For each output whose class is not simply the likeliest, what multiplies its probabilities.
Object decision_weights(const LoadedModel& loaded) {
  Object weights;
  for (const Prediction& output :
       predictions_of(loaded.network(), with_stated_settings(loaded), loaded.calibration())) {
    if (!output.decision.is_plain()) weights.set(output.name, output.decision.weights());
  }
  return weights;
}

/// The file's user builds a one-hot value for each listed category, so the spare positions need
/// names too.
void name_spare_places(FittedColumn& column) {
  for (int64_t place = 1; place <= column.unseen; ++place) {
    column.categories.push_back("(spare place " + std::to_string(place) + ")");
  }
  column.unseen = 0;
}

Object without_nulls(const Object& settings) {
  Object stated;
  for (const Member& setting : settings) {
    if (!setting.value.is_null()) stated.set(setting.key, setting.value);
  }
  return stated;
}

/// `data.inputs` and `data.window`, without what the graph now does and what only training did.
Object settings_left(const Object& data, const std::vector<OnnxGraphBuilder::Port>& inputs) {
  Object left;
  for (const OnnxGraphBuilder::Port& input : inputs) {
    if (!data["inputs"][input.name].is_object()) continue;
    Object settings = without_nulls(data["inputs"][input.name].object());
    for (const char* key : {"standardize", "mean", "std", "augment", "tokenizer"})
      settings.erase(key);
    if (settings["fit"] == Json("crop")) settings.erase("fit");
    if (!settings.empty()) left.set(input.name, settings);
  }
  Object section;
  if (!left.empty()) section.set("inputs", left);
  if (data["window"].is_object()) section.set("window", without_nulls(data["window"].object()));
  return section;
}

}  // namespace

Surroundings surroundings_of(const LoadedModel& loaded) {
  Surroundings surroundings{.read_weight = loaded.weights().read,
                            .metadata = loaded.document().root["metadata"]};
  const Fitted fitted = with_stated_settings(loaded);
  const Graph& graph = loaded.network().graph;
  for (const Node* input : graph.nodes_of(OpId::input)) {
    const std::string& name = input->name();
    if (fitted[name].scaling.empty()) continue;
    surroundings.input_units[name] =
        units_of(scaling_of(graph, *input, fitted), graph.type(input->outputs[0]).shape);
  }
  const std::vector<Prediction> predictions = predictions_of(loaded.network(), fitted);
  for (size_t index = 0; index < predictions.size(); ++index) {
    const Scaling& scaling = predictions[index].units.scaling;
    const auto& [name, value] = graph.outputs[index];
    if (!scaling.empty())
      surroundings.output_units[name] = units_of(scaling, graph.type(value).shape);
  }
  return surroundings;
}

Metadata own_metadata(const LoadedModel& loaded) {
  Metadata metadata;
  if (const Json& own = loaded.document().root["metadata"]; own.is_object()) {
    for (const Member& entry : own.object()) {
      if (!entry.key.starts_with(port_type_prefix)) metadata[entry.key] = entry.value.text();
    }
  }
  return metadata;
}

void add_preprocessing(Metadata& metadata, const LoadedModel& loaded,
                       const std::vector<OnnxGraphBuilder::Port>& inputs) {
  const auto add = [&](const char* key, const Object& value) {
    if (!value.empty()) metadata[key] = to_string(Json(value));
  };
  add("dagweft.classes", classes_of_outputs(loaded));
  add("dagweft.decision_weights", decision_weights(loaded));
  add("dagweft.data", settings_left(loaded.network().data, inputs));
  Fitted fitted = loaded.fitted();
  for (auto& entry : fitted.inputs) entry.second.scaling = {};
  for (const OnnxGraphBuilder::Port& input : inputs) {
    const auto found = fitted.inputs.find(input.name);
    if (found == fitted.inputs.end() || input.type.dtype != DType::float32) continue;
    for (FittedColumn& column : found->second.columns) name_spare_places(column);
  }
  fitted.tokenizers = tokenizers_of(loaded.network().data["inputs"], fitted.tokenizers);
  if (!fitted.inputs.empty() || !fitted.tokenizers.empty())
    add("dagweft.preprocessing", to_json(fitted).object());
}

}  // namespace dagweft::interop::exporter
