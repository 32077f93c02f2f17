#include <dagweft/interop/export/export.hpp>

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/interop/export/onnx_file.hpp>
#include <dagweft/interop/export/preprocessing.hpp>

namespace dagweft::interop {
namespace exporter {
namespace {

/// Nothing if the model refuses that size.
std::optional<Network> network_at(const LoadedModel& loaded, const std::string& word,
                                  int64_t size) {
  BuildOptions options = build_options(loaded.fitted(), Mode::inference);
  options.sizes = loaded.network().sizes;
  options.sizes[word] = size;
  Network network = validate(loaded.document(), options);
  if (has_errors(network.diagnostics)) return std::nullopt;
  return network;
}

/// Settles which named dimensions a file leaves free. A layer expands for the sizes at hand, and
/// its nodes do not tell which of their numbers follow from those. So a dimension is free only if
/// no rule has baked it in, and translating at other sizes gives the very same graph.
class Dimensions {
 public:
  Dimensions(const LoadedModel& loaded, const Surroundings& surroundings, Translation& translation)
      : loaded_(loaded),
        surroundings_(surroundings),
        translation_(translation),
        outputs_(translation.builder().outputs) {}

  Diagnostics settle() {
    OnnxGraphBuilder& builder = translation_.builder();
    Diagnostics warnings;
    for (const auto& [word, size] : loaded_.network().sizes) {
      const auto has_it = [&](const OnnxGraphBuilder::Port& port) {
        return port.type.depends_on(word);
      };
      if (std::ranges::none_of(builder.inputs, has_it)) continue;
      if (const std::optional<std::string> reason = reason_to_fix(word, size)) {
        warnings.push_back(
            {.message = fmt::format("the file fixes `{}` at {}, since {}", word, size, *reason),
             .severity = Severity::warning});
      } else {
        free_.push_back(word);
      }
    }
    builder.outputs = outputs_;
    for (std::vector<OnnxGraphBuilder::Port>* ports : {&builder.inputs, &builder.outputs}) {
      for (OnnxGraphBuilder::Port& port : *ports) {
        for (Dim& dim : port.type.shape) dim = declared(dim);
      }
    }
    return warnings;
  }

 private:
  std::optional<std::string> reason_to_fix(const std::string& word, int64_t size) {
    const auto blame = [](const std::string& path) {
      return fmt::format("the ONNX form of `{}` depends on it", path);
    };
    if (translation_.baked().contains(word)) return blame(translation_.baked().at(word));
    std::vector<std::vector<OnnxGraphBuilder::Port>> other_outputs;
    for (const int64_t other_size : std::set{size / 2, size - 1, size + 1, 2 * size, 5 * size}) {
      if (other_size < 2) continue;
      std::optional<Network> network = network_at(loaded_, word, other_size);
      if (!network) continue;
      Translation other(std::move(*network), surroundings_);
      if (const auto path = first_difference(translation_.builder(), other.builder()))
        return blame(*path);
      other_outputs.push_back(other.builder().outputs);
    }
    if (other_outputs.empty()) return "the model takes no other size near it";
    for (const std::vector<OnnxGraphBuilder::Port>& others : other_outputs) mark_varying(others);
    return std::nullopt;
  }

  /// An axis may have its name or its length only by chance, as a slice that takes all there is.
  void mark_varying(const std::vector<OnnxGraphBuilder::Port>& others) {
    for (size_t index = 0; index < others.size(); ++index) {
      Shape& shape = outputs_[index].type.shape;
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        const Dim& other = others[index].type.shape.at(axis);
        if (to_string(shape[axis]) != to_string(other)) shape[axis].name = varying;
      }
    }
  }

  Dim declared(const Dim& dim) const {
    if (dim.name == varying || std::ranges::count(free_, dim.name) > 0) return dim;
    const auto moves_it = [&](const std::string& word) { return dim.depends_on(word); };
    return std::ranges::any_of(free_, moves_it) ? Dim(dim.size, varying) : Dim(dim.size);
  }

  const LoadedModel& loaded_;
  const Surroundings& surroundings_;
  Translation& translation_;
  std::vector<OnnxGraphBuilder::Port> outputs_;
  std::vector<std::string> free_;
};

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

Diagnostics export_onnx(const LoadedModel& loaded, const std::filesystem::path& file) {
  using namespace exporter;
  if (loaded.network().graph.outputs.empty()) throw Error("the model has no `outputs` to export");
  const Surroundings surroundings = surroundings_of(loaded);
  Translation translation(loaded.network(), surroundings);
  Diagnostics warnings = Dimensions(loaded, surroundings, translation).settle();
  const OnnxGraphBuilder& builder = translation.builder();
  Metadata metadata = metadata_of(loaded, builder.inputs);
  metadata[std::string(training_key)] = to_string(Json(training_record(builder)));
  write_onnx(file, builder, loaded.network().name, metadata);
  return warnings;
}

}  // namespace dagweft::interop
