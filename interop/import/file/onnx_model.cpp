#include <dagweft/interop/import/file/onnx_model.hpp>

#include <array>

#include <onnx/onnx_pb.h>

#include <dagweft/interop/import/file/functions.hpp>
#include <dagweft/interop/import/file/size_check.hpp>
#include <dagweft/interop/import/file/tensor_reader.hpp>
#include <dagweft/interop/import/limits.hpp>
#include <dagweft/interop/import/refusal.hpp>
#include <dagweft/support/diagnostic.hpp>

namespace dagweft::importer {
namespace {

constexpr int most_attributes = 256;

bool is_own_domain(std::string_view domain) { return domain.empty() || domain == "ai.onnx"; }

template <class Item>
Json::List listed_attribute(const auto& items) {
  Json::List list;
  for (const auto& item : items) list.emplace_back(Item(item));
  return list;
}

/// The oldest files do not state an attribute's type, so what is present decides.
Json attribute_value(const onnx::AttributeProto& attribute) {
  const auto is = [&](auto type) { return attribute.type() == type; };
  if (attribute.has_i() || is(onnx::AttributeProto::INT)) return attribute.i();
  if (attribute.has_f() || is(onnx::AttributeProto::FLOAT)) return double{attribute.f()};
  if (attribute.has_s() || is(onnx::AttributeProto::STRING)) return attribute.s();
  if (!attribute.strings().empty()) return listed_attribute<std::string>(attribute.strings());
  if (!attribute.floats().empty() || is(onnx::AttributeProto::FLOATS)) {
    return listed_attribute<double>(attribute.floats());
  }
  if (!attribute.ints().empty() || is(onnx::AttributeProto::INTS)) {
    return listed_attribute<int64_t>(attribute.ints());
  }
  return {};
}

OnnxInput input_from(const onnx::ValueInfoProto& declared) {
  const onnx::TypeProto::Tensor& type = declared.type().tensor_type();
  OnnxInput input{declared.name(), static_cast<ElementType>(type.elem_type())};
  if (!type.has_shape()) return input;
  Json::List dims;
  for (const onnx::TensorShapeProto::Dimension& dim : type.shape().dim()) {
    dims.emplace_back();
    if (dim.has_dim_value() && dim.dim_value() >= 0) dims.back() = dim.dim_value();
    if (!dim.dim_param().empty()) dims.back() = dim.dim_param();
  }
  input.shape = std::move(dims);
  return input;
}

Notes notes_of(const auto& stored) {
  Notes notes;
  for (const auto& entry : stored.metadata_props()) notes[entry.key()] = entry.value();
  return notes;
}

/// PyTorch notes the modules around a node, and then its own name: `['', 'a', 'a.b', 'relu']`.
std::string module_in(const std::string& scopes) {
  const std::string modules = scopes.substr(0, scopes.rfind("', '"));
  return modules == scopes ? "" : modules.substr(modules.rfind('\'') + 1);
}

OnnxGraph take_graph(onnx::GraphProto& stored, TensorReader& tensors);

OnnxNode take_node(onnx::NodeProto& stored, TensorReader& tensors) {
  Notes notes = notes_of(stored);
  OnnxNode node{.op = stored.op_type(),
                .name = stored.name(),
                .module = module_in(notes["pkg.torch.onnx.name_scopes"]),
                .call = std::move(notes["pkg.torch.onnx.fx_node"]),
                .inputs = {stored.input().begin(), stored.input().end()},
                .outputs = {stored.output().begin(), stored.output().end()}};
  if (!is_own_domain(stored.domain())) node.op = stored.domain() + "." + node.op;
  if (stored.attribute_size() > most_attributes) {
    refuse("has a node that is over the limit of {} attributes", most_attributes);
  }
  for (onnx::AttributeProto& attribute : *stored.mutable_attribute()) {
    const std::string& name = attribute.name();
    node.attributes.set(name, attribute_value(attribute));
    if (attribute.has_t()) node.tensors[name] = tensors.take(*attribute.mutable_t());
    if (attribute.has_g()) node.graphs[name] = take_graph(*attribute.mutable_g(), tensors);
  }
  return node;
}

OnnxGraph take_graph(onnx::GraphProto& stored, TensorReader& tensors) {
  OnnxGraph graph{.notes = notes_of(stored)};
  for (const auto& input : stored.input()) graph.inputs.push_back(input_from(input));
  std::map<std::string, Notes> notes;
  for (const auto* values : {&stored.input(), &stored.value_info()}) {
    for (const auto& value : *values) notes[value.name()].merge(notes_of(value));
  }
  for (auto& tensor : *stored.mutable_initializer()) {
    OnnxTensor& taken = graph.initializers.emplace_back(tensors.take(tensor));
    taken.notes = std::move(notes[taken.name]);
  }
  for (const auto& sparse : stored.sparse_initializer()) {
    graph.initializers.push_back(
        {.name = sparse.values().name(), .fault = "is sparse, which is not supported"});
  }
  for (auto& node : *stored.mutable_node()) graph.nodes.push_back(take_node(node, tensors));
  for (const auto& output : stored.output()) graph.outputs.push_back(output.name());
  return graph;
}

/// We have no sequences of tensors. So a `SequenceAt` of a `SplitToSequence` takes over its inputs
/// and attributes, and cuts its own part.
void bypass_sequences(OnnxGraph& graph) {
  std::map<std::string_view, const OnnxNode*> splits;
  for (OnnxNode& node : graph.nodes) {
    const bool is_split = node.op == "SplitToSequence" && node.inputs.size() <= 2;
    if (is_split && node.outputs.size() == 1) splits[node.outputs[0]] = &node;
    if (node.op != "SequenceAt" || node.inputs.size() != 2 || !splits.contains(node.inputs[0]))
      continue;
    const OnnxNode& split = *splits[node.inputs[0]];
    std::vector<std::string> inputs = split.inputs;
    inputs.resize(2);
    inputs.push_back(node.inputs[1]);
    node.inputs = std::move(inputs);
    node.attributes = split.attributes;
    node.call = split.call;
  }
}

/// Recognizes the files that are commonly mistaken for an ONNX model.
std::string_view what_else_it_is(std::string_view bytes) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 4> starts = {{
      {"version https://git-lfs",
       "is a pointer of Git LFS; get the model itself with `git lfs pull`"},
      {"<", "is a web page; download the model that it links to"},
      {"\x1f\x8b", "is gzipped; unpack it first"},
      {"PK",
       "is a ZIP archive, as PyTorch's own files are; unpack it, or export the model as ONNX"},
  }};
  for (const auto& [start, verdict] : starts) {
    if (bytes.starts_with(start)) return verdict;
  }
  return bytes.empty() ? "is empty" : "is not an ONNX model, or is damaged";
}

/// A model that names no opset of ONNX's own has either none of its ops, or the first.
int64_t opset_of(const onnx::ModelProto& stored) {
  int64_t opset = oldest_opset;
  for (const onnx::OperatorSetIdProto& used : stored.opset_import()) {
    if (is_own_domain(used.domain())) opset = used.version();
  }
  if (stored.opset_import().empty() && stored.ir_version() >= 3) refuse("names no opset");
  if (opset >= oldest_opset && opset <= newest_opset) return opset;
  refuse("has opset {}, but this dagweft reads {} to {}", opset, oldest_opset, newest_opset);
}

}  // namespace

OnnxModel read_onnx(std::string bytes, const std::filesystem::path& file, Budget& budget) try {
  onnx::ModelProto stored;
  if (!passes_size_check(bytes) || !stored.ParseFromString(bytes) || !stored.has_graph()) {
    refuse("{}", what_else_it_is(bytes));
  }
  budget.earn_by_file(bytes.size());
  std::string().swap(bytes);

  OnnxModel model{
      .opset = opset_of(stored), .producer = stored.producer_name(), .metadata = notes_of(stored)};
  if (model.metadata.contains(std::string(interop::columns_key))) {
    throw Error("the file takes a table's raw columns, and a model cannot hold its encoder", {},
                "use the run that it was exported from, or export that in the form `tensors`");
  }
  expand_functions(stored);
  TensorReader tensors(file, budget);
  model.graph = take_graph(*stored.mutable_graph(), tensors);
  bypass_sequences(model.graph);
  return model;
} catch (const Refusal& refusal) {
  const std::string name = file.empty() ? "the file" : fmt::format("`{}`", file.string());
  throw Error(fmt::format("{} {}", name, refusal.what()));
}

Json take_entry(OnnxModel& model, const std::string& key) {
  const auto entry = model.metadata.extract(key);
  return entry ? parse_json({fmt::format("the metadata `{}`", key), entry.mapped()}) : Json();
}

}  // namespace dagweft::importer
