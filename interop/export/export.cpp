#include <dagweft/interop/export/export.hpp>

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/interop/export/onnx_file.hpp>
#include <dagweft/interop/export/preprocessing.hpp>

namespace dagweft::interop {
namespace exporter {
namespace {

/// Nothing if the model refuses that size.
std::optional<Network> network_at(const Instance& instance, const std::string& word, int64_t size) {
  BuildOptions options = build_options(instance.fitted(), Mode::inference);
  options.sizes = instance.network().sizes;
  options.sizes[word] = size;
  Network network = validate(instance.document(), options);
  if (has_errors(network.diagnostics)) return std::nullopt;
  return network;
}

/// Settles which named dimensions a file leaves free. A layer expands for the sizes at hand, and
/// its nodes do not tell which of their numbers follow from those. So a dimension is free only if
/// no rule has baked it in, and translating at other sizes gives the very same graph.
class Dimensions {
 public:
  Dimensions(const Instance& instance, const Surroundings& surroundings, Translation& translation)
      : instance_(instance),
        surroundings_(surroundings),
        translation_(translation),
        outputs_(translation.sketch().outputs) {}

  Diagnostics settle() {
    Sketch& sketch = translation_.sketch();
    Diagnostics warnings;
    for (const auto& [word, size] : instance_.network().sizes) {
      const auto has_it = [&](const Sketch::Port& port) { return port.type.depends_on(word); };
      if (std::ranges::none_of(sketch.inputs, has_it)) continue;
      if (const std::optional<std::string> reason = reason_to_fix(word, size)) {
        warnings.push_back(
            {.message = fmt::format("the file fixes `{}` at {}, since {}", word, size, *reason),
             .severity = Severity::warning});
      } else {
        free_.push_back(word);
      }
    }
    sketch.outputs = outputs_;
    for (std::vector<Sketch::Port>* ports : {&sketch.inputs, &sketch.outputs}) {
      for (Sketch::Port& port : *ports) {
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
    std::vector<std::vector<Sketch::Port>> other_outputs;
    for (const int64_t other_size : std::set{size / 2, size - 1, size + 1, 2 * size, 5 * size}) {
      if (other_size < 2) continue;
      std::optional<Network> network = network_at(instance_, word, other_size);
      if (!network) continue;
      Translation other(std::move(*network), surroundings_);
      if (const auto path = first_difference(translation_.sketch(), other.sketch()))
        return blame(*path);
      other_outputs.push_back(other.sketch().outputs);
    }
    if (other_outputs.empty()) return "the model takes no other size near it";
    for (const std::vector<Sketch::Port>& others : other_outputs) mark_varying(others);
    return std::nullopt;
  }

  /// An axis may have its name or its length only by chance, as a slice that takes all there is.
  void mark_varying(const std::vector<Sketch::Port>& others) {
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

  const Instance& instance_;
  const Surroundings& surroundings_;
  Translation& translation_;
  std::vector<Sketch::Port> outputs_;
  std::vector<std::string> free_;
};

/// What ONNX has no place for, but an import needs in order to train as the model did.
Object training_record(const Sketch& sketch) {
  Json::List parameters;
  Json::List frozen;
  for (const auto& [name, weight] : sketch.weights) {
    if (weight.use == Weight::Use::parameter) parameters.emplace_back(name);
    if (weight.use == Weight::Use::frozen) frozen.emplace_back(name);
  }
  std::vector<Member> layers;
  for (const Sketch::Step& step : sketch.steps) {
    if (!step.training.empty()) layers.push_back({step.name, step.training});
  }
  return {{"parameters", parameters}, {"frozen", frozen}, {"layers", Object(std::move(layers))}};
}

}  // namespace
}  // namespace exporter

Diagnostics export_onnx(const Instance& instance, const std::filesystem::path& file) {
  using namespace exporter;
  if (instance.network().graph.outputs.empty()) throw Error("the model has no `outputs` to export");
  const Surroundings surroundings = surroundings_of(instance);
  Translation translation(instance.network(), surroundings);
  Diagnostics warnings = Dimensions(instance, surroundings, translation).settle();
  const Sketch& sketch = translation.sketch();
  Metadata metadata = metadata_of(instance, sketch.inputs);
  metadata[std::string(training_key)] = to_string(Json(training_record(sketch)));
  write_onnx(file, sketch, instance.network().name, metadata);
  return warnings;
}

}  // namespace dagweft::interop
