#include <dagweft/interop/export/export.hpp>

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/interop/export/onnx_file.hpp>
#include <dagweft/interop/export/preprocessing.hpp>
#include <dagweft/interop/export/tables/outputs.hpp>
#include <dagweft/interop/export/tables/table_inputs.hpp>
#include <dagweft/ir/model/requirements.hpp>
#include <dagweft/runtime/adapter.hpp>

namespace dagweft::interop {
namespace exporter {
namespace {

/// Why the file cannot leave a named dimension free; nothing if it can.
std::optional<std::string> reason_to_fix(const std::string& name, const BakedSizes& baked,
                                         const std::vector<Requirement>& requirements) {
  if (baked.contains(name))
    return fmt::format("the ONNX form of `{}` depends on it", baked.at(name));
  for (const Requirement& requirement : requirements) {
    if (requirement.effect == Requirement::Effect::leaves_one_size &&
        requirement.names[0] == name) {
      return fmt::format("`{}` takes no other size", requirement.origin->path);
    }
  }
  return std::nullopt;
}

/// Gives the ports fixed sizes for the dimensions that cannot vary, and warns of each such
/// dimension.
Diagnostics fix_dimensions(const Network& network, Translation& translation) {
  OnnxGraphBuilder& builder = translation.builder();
  const std::vector<Requirement> requirements = requirements_of(network);
  Diagnostics warnings;
  std::vector<std::string> free;
  for (const auto& [name, size] : network.sizes) {
    const auto has_it = [&](const OnnxGraphBuilder::Port& port) {
      return port.type.depends_on(name);
    };
    if (std::ranges::none_of(builder.inputs, has_it)) continue;
    if (const auto reason = reason_to_fix(name, translation.baked(), requirements)) {
      warnings.push_back(
          {.message = fmt::format("the file fixes `{}` at {}, since {}", name, size, *reason),
           .severity = Severity::warning,
           .code = Code::onnx_export});
    } else {
      free.push_back(name);
    }
  }
  for (std::vector<OnnxGraphBuilder::Port>* ports : {&builder.inputs, &builder.outputs}) {
    for (OnnxGraphBuilder::Port& port : *ports) {
      for (Dim& dim : port.type.shape) {
        const auto moves_it = [&](const std::string& name) { return dim.depends_on(name); };
        if (std::ranges::none_of(free, moves_it)) dim = dim.size;
      }
    }
  }
  return warnings;
}

/// What ONNX has no place for, but an import needs in order to train as the model did.
Object training_record(const OnnxGraphBuilder& builder) {
  Json::List parameters;
  Json::List frozen;
  for (const auto& [name, weight] : builder.weights) {
    if (weight.use == Weight::Use::parameter) parameters.emplace_back(name);
    if (weight.use == Weight::Use::frozen) frozen.emplace_back(name);
  }
  std::vector<Member> layers;
  for (const OnnxGraphBuilder::OnnxNode& step : builder.steps) {
    if (!step.training.empty()) layers.push_back({step.name, step.training});
  }
  return {{"parameters", parameters}, {"frozen", frozen}, {"layers", Object(std::move(layers))}};
}

}  // namespace
}  // namespace exporter

bool can_export_columns(const LoadedModel& loaded) {
  return exporter::obstacle_to_columns(loaded).empty();
}

Diagnostics export_onnx(const LoadedModel& loaded, const std::filesystem::path& file,
                        const ExportOptions& options) try {
  using namespace exporter;
  if (has_adapters(loaded)) return export_onnx(with_merged_adapters(loaded), file, options);
  if (loaded.network().graph.outputs.empty()) throw Error("the model has no `outputs` to export");
  Surroundings surroundings = surroundings_of(loaded);
  require_heads_for_settings(loaded.network());
  const bool by_column = options.form == ExportForm::columns;
  const PredictOptions added{.interval = options.interval, .classes = by_column};
  const PredictingGraph predicting = predicting_graph(
      loaded.network(), loaded.fitted(), loaded.calibration(), added, loaded.fitted().ragged);
  Metadata metadata = own_metadata(loaded);
  present_bounds(surroundings, loaded, predicting);
  if (by_column) {
    metadata[std::string(columns_key)] = to_string(Json(feed_from_columns(surroundings, loaded)));
    present_as_columns(surroundings, loaded, predicting);
  }

  Network network = loaded.network();
  network.graph = predicting.graph;
  Translation translation(std::move(network), surroundings);
  Diagnostics warnings = fix_dimensions(loaded.network(), translation);
  const OnnxGraphBuilder& builder = translation.builder();
  if (!by_column) {
    add_preprocessing(metadata, loaded, builder.inputs);
    metadata[std::string(training_key)] = to_string(Json(training_record(builder)));
  }
  if (added.interval) metadata["dagweft.interval"] = to_string(Json(*added.interval));
  write_onnx(file, builder, loaded.network().name, metadata);
  return warnings;
} catch (Error& error) {
  error.classify(Code::onnx_export);
  throw;
}

}  // namespace dagweft::interop
