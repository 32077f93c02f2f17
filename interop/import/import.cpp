#include <dagweft/interop/import/import.hpp>

#include <algorithm>

#include <dagweft/data/text/unicode.hpp>
#include <dagweft/interop/import/naming.hpp>
#include <dagweft/interop/import/repeats/blocks.hpp>
#include <dagweft/interop/import/source/source.hpp>
#include <dagweft/interop/import/writer.hpp>
#include <dagweft/ir/formula.hpp>
#include <dagweft/ir/model/escaping.hpp>
#include <dagweft/ir/model/format.hpp>
#include <dagweft/ir/model/network.hpp>
#include <dagweft/ir/model/sections.hpp>
#include <dagweft/ir/op.hpp>
#include <dagweft/support/file.hpp>

namespace dagweft::interop {
namespace {

using namespace importer;

/// The validator has checked the model by itself. Its weights must fit too, and its shapes must be
/// those that the folding relied on.
void require_consistent(const Network& network, const WrittenModel& model) {
  Diagnostics faults;
  for (const Node* variable : network.graph.nodes_of(OpId::variable)) {
    const std::string& name = variable->name();
    const Sizes needed = sizes_of(network.graph.type(variable->outputs[0]).shape);
    const Sizes& given = model.weights.at(name).shape;
    if (given == needed) continue;
    faults.push_back({fmt::format("`{}` must be {}, but is {}", name, dagweft::to_string(needed),
                                  dagweft::to_string(given)),
                      variable->provenance.origin->span});
  }
  for (const LayerInstance& part : network.parts) {
    const auto expected = model.shapes.find(part.origin->path);
    if (expected == model.shapes.end()) continue;
    const Shape& shape = network.graph.type(part.outputs[0]).shape;
    const auto fits = [](const SymInt& length, const Dim& dim) {
      return !length.fixed() || length == dim.size;
    };
    if (std::ranges::equal(expected->second, shape, fits)) continue;
    faults.push_back({fmt::format("`{}` gives {} where ONNX has {}", part.origin->op,
                                  to_string(shape), importer::to_string(expected->second)),
                      part.origin->span});
    break;
  }
  if (!faults.empty()) throw Error(std::move(faults));
}

Names weight_holders(const Network& network) {
  Names holders;
  for (const LayerInstance& part : network.parts) {
    if (!part.variables.empty()) holders.insert(part.origin->path);
  }
  return holders;
}

/// Only how the inputs are made: a file from elsewhere must not name files to read.
Json data_section(const Json& recorded) {
  Object data;
  for (const char* key : {"inputs", "window"}) {
    if (!recorded[key].is_null()) data.set(key, recorded[key]);
  }
  Json section = data.empty() ? Json() : data;
  escape_dollars(section);
  return section;
}

Object metadata_section(const OnnxModel& onnx, const WrittenModel& model) {
  std::vector<Member> entries;
  for (const auto& [key, text] : onnx.metadata) {
    if (tokenizers::valid_utf8_size(key) == key.size() && !key.starts_with(port_type_prefix))
      entries.push_back({key, text});
  }
  for (const auto& [key, type] : model.port_types) entries.push_back({key, type});
  return Object(std::move(entries));
}

ArraySource source_of_known(KnownWeights weights) {
  ArraySource source;
  for (const auto& [name, weight] : weights)
    source.entries.push_back({name, weight.shape, weight.dtype});
  source.read = [held = std::move(weights)](const std::string& name) {
    return held.at(name).to_array();
  };
  return source;
}

void replace_shape(OnnxGraph& graph, const std::string& name, const Json& shape) {
  const auto input = std::ranges::find(graph.inputs, name, &OnnxInput::name);
  if (input == graph.inputs.end()) {
    std::vector<std::string_view> names;
    names.reserve(graph.inputs.size());
    for (const OnnxInput& other : graph.inputs) names.push_back(other.name);
    throw Error(fmt::format("the ONNX model has no input `{}`", name), {},
                "it has " + quoted_list(names, "and"));
  }
  const auto is_dimension = [](const Json& dim) {
    return dim.is_integer() ? dim.integer() > 0 : dim.is_text() && is_word(dim.text());
  };
  if (!shape.is_list() || !std::ranges::all_of(shape.list(), is_dimension)) {
    throw Error(fmt::format("the shape for `{}` must list positive sizes and words, but is {}",
                            name, to_string(shape)));
  }
  input->shape = shape;
}

WrittenModel written_from(OnnxModel& onnx, const Budget& budget, Diagnostics& warnings) try {
  Recovery recovery = recover_source(onnx, budget);
  WrittenModel model = write_model(translate(onnx, budget));
  if (recovery.is_guessed) warn_of_guesses(model.sections, recovery);
  warnings = std::move(recovery.warnings);
  return model;
} catch (const Refusal& refusal) {
  throw Error(fmt::format("the ONNX model {}", refusal.what()));
} catch (const OpError& overflow) {
  throw Error(fmt::format("the ONNX model {}", overflow.what()));
}

}  // namespace

Imported import_onnx(const std::filesystem::path& file, const Object& shapes) {
  return import_onnx_bytes(read_file(file, max_file_bytes), {file, shapes});
}

Imported import_onnx_bytes(std::string bytes, const ImportOptions& options) try {
  Budget budget(options.folded_elements);
  OnnxModel onnx = read_onnx(std::move(bytes), options.file, budget);
  for (const Member& shape : options.shapes) replace_shape(onnx.graph, shape.key, shape.value);
  Imported imported;
  WrittenModel model = written_from(onnx, budget, imported.warnings);

  imported.preprocessing = take_entry(onnx, "dagweft.preprocessing");
  const Json data = data_section(take_entry(onnx, "dagweft.data"));
  const Object metadata = metadata_section(onnx, model);
  const auto document_of = [&](const Object& sections) {
    Object root = {{"version", model_version}};
    if (!options.file.empty()) root.set("name", options.file.stem().string());
    for (const Member& section : sections) root.set(section.key, section.value);
    if (!data.is_null()) root.set("data", data);
    if (!metadata.empty()) root.set("metadata", metadata);
    return Document{std::move(root)};
  };
  // Faults are sought before folding, while each node still knows its own place in the file.
  const Network flat = build_network(document_of(model.sections));
  require_consistent(flat, model);
  imported.document =
      document_of(options.folds_layers ? with_layers_as_blocks(model.sections, weight_holders(flat))
                                       : model.sections);
  // A model past the limits of a JSON file could be written, but never read.
  parse_json({"the imported model", format_model(imported.document.root)});
  build_network(imported.document);
  imported.weights = source_of_known(std::move(model.weights));
  return imported;
} catch (Error& error) {
  error.classify(Code::onnx_import);
  throw;
}

}  // namespace dagweft::interop
