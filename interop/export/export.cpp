#include <dagweft/interop/export/export.hpp>

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/interop/export/onnx_file.hpp>
#include <dagweft/interop/export/preprocessing.hpp>
#include <dagweft/ir/model/requirements.hpp>
#include <dagweft/runtime/adapter.hpp>
#include <dagweft/runtime/calibration/scores.hpp>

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

Diagnostics export_onnx(const LoadedModel& loaded, const std::filesystem::path& file) try {
  using namespace exporter;
  if (has_adapters(loaded)) return export_onnx(with_merged_adapters(loaded), file);
  if (loaded.network().graph.outputs.empty()) throw Error("the model has no `outputs` to export");
  const Surroundings surroundings = surroundings_of(loaded);
  require_heads_for_settings(loaded.network());
  Network calibrated = loaded.network();
  calibrate_outputs(calibrated, loaded.calibration());
  Translation translation(std::move(calibrated), surroundings);
  Diagnostics warnings = fix_dimensions(loaded.network(), translation);
  const OnnxGraphBuilder& builder = translation.builder();
  Metadata metadata = metadata_of(loaded, builder.inputs);
  metadata[std::string(training_key)] = to_string(Json(training_record(builder)));
  write_onnx(file, builder, loaded.network().name, metadata);
  return warnings;
} catch (Error& error) {
  error.classify(Code::onnx_export);
  throw;
}

}  // namespace dagweft::interop
