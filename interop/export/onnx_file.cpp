#include <dagweft/interop/export/onnx_file.hpp>

#include <fmt/format.h>
#include <onnx/onnx_pb.h>

#include <algorithm>
#include <ostream>

#include <dagweft/support/diagnostic.hpp>
#include <dagweft/support/file.hpp>
#include <dagweft/support/version.hpp>

namespace dagweft::interop::exporter {
namespace {

/// The IR version that was released with our opset, so that older runtimes can read the file.
constexpr int64_t ir_version = 9;
constexpr const char* ml_domain = "ai.onnx.ml";
constexpr int64_t ml_opset = 3;

void require_room_in_protobuf(int64_t bytes) {
  if (bytes < std::numeric_limits<int32_t>::max()) return;
  throw Error(fmt::format("the model takes {} MiB, past the 2 GiB that an ONNX file can hold",
                          bytes >> 20));
}

void write_attribute(onnx::AttributeProto& proto, const Member& attribute) {
  const Json& value = attribute.value;
  proto.set_name(attribute.key);
  if (value.is_integer()) {
    proto.set_type(onnx::AttributeProto::INT);
    proto.set_i(value.integer());
  } else if (value.is_number()) {
    proto.set_type(onnx::AttributeProto::FLOAT);
    proto.set_f(static_cast<float>(value.number()));
  } else if (value.is_text()) {
    proto.set_type(onnx::AttributeProto::STRING);
    proto.set_s(value.text());
  } else if (value.list().at(0).is_text()) {
    proto.set_type(onnx::AttributeProto::STRINGS);
    for (const Json& item : value.list()) proto.add_strings(item.text());
  } else {
    proto.set_type(onnx::AttributeProto::INTS);
    for (const int64_t item : value.integers()) proto.add_ints(item);
  }
}

void write_body(onnx::GraphProto& proto, const OnnxGraphBuilder::OnnxNode& loop);

void write_step(onnx::NodeProto& proto, const OnnxGraphBuilder::OnnxNode& step) {
  proto.set_name(step.name);
  const size_t dot = step.op.rfind('.');
  if (dot != std::string::npos) proto.set_domain(step.op.substr(0, dot));
  proto.set_op_type(step.op.substr(dot + 1));
  for (const std::string& input : step.inputs) proto.add_input(input);
  for (const std::string& output : step.outputs) proto.add_output(output);
  for (const Member& attribute : step.attributes)
    write_attribute(*proto.add_attribute(), attribute);
  if (step.body.empty()) return;
  onnx::AttributeProto& body = *proto.add_attribute();
  body.set_name("body");
  body.set_type(onnx::AttributeProto::GRAPH);
  write_body(*body.mutable_g(), step);
}

bool needs_ml_domain(const OnnxGraphBuilder::OnnxNode& step) {
  return step.op.starts_with(ml_domain) || std::ranges::any_of(step.body, needs_ml_domain);
}

void write_port(onnx::ValueInfoProto& proto, const OnnxGraphBuilder::Port& port) {
  proto.set_name(port.name);
  onnx::TypeProto::Tensor& type = *proto.mutable_type()->mutable_tensor_type();
  type.set_elem_type(static_cast<int>(port.element));
  onnx::TensorShapeProto& shape = *type.mutable_shape();
  for (const Dim& dim : port.type.shape) {
    onnx::TensorShapeProto::Dimension& written = *shape.add_dim();
    if (dim.fixed()) {
      written.set_dim_value(dim.size);
    } else if (dim.is_plain()) {
      written.set_dim_param(dim.name());
    }
  }
}

/// The types of the state are inferred.
void write_body(onnx::GraphProto& proto, const OnnxGraphBuilder::OnnxNode& loop) {
  proto.set_name(loop.name);
  write_port(*proto.add_input(), {.name = loop.body_inputs[0], .element = ElementType::int64});
  write_port(*proto.add_input(), {.name = loop.body_inputs[1], .element = ElementType::boolean});
  for (const std::string& name : std::span(loop.body_inputs).subspan(2))
    proto.add_input()->set_name(name);
  for (const std::string& name : loop.body_outputs) proto.add_output()->set_name(name);
  for (const OnnxGraphBuilder::OnnxNode& step : loop.body) write_step(*proto.add_node(), step);
}

void write_tensor(onnx::TensorProto& proto, const std::string& name,
                  OnnxGraphBuilder::Constant values) {
  proto.set_name(name);
  proto.set_data_type(static_cast<int>(values.type));
  for (const int64_t length : values.shape) proto.add_dims(length);
  for (std::string& text : values.texts) proto.add_string_data(std::move(text));
  if (values.type != ElementType::string) proto.set_raw_data(std::move(values.bytes));
}

onnx::TensorProto& add_constant_node(onnx::GraphProto& graph, const std::string& name) {
  onnx::NodeProto& node = *graph.add_node();
  write_step(node, {.name = name, .op = "Constant", .outputs = {name}});
  onnx::AttributeProto& value = *node.add_attribute();
  value.set_name("value");
  value.set_type(onnx::AttributeProto::TENSOR);
  return *value.mutable_t();
}

void write_graph(onnx::GraphProto& proto, const OnnxGraphBuilder& builder) {
  for (const OnnxGraphBuilder::Port& port : builder.inputs) write_port(*proto.add_input(), port);
  for (const OnnxGraphBuilder::Port& port : builder.outputs) write_port(*proto.add_output(), port);
  for (const auto& [name, values] : builder.constants) {
    // Training tools treat an initializer of several floats as a weight, so such a constant becomes
    // a `Constant` node.
    const bool looks_learned = values.type == ElementType::float32 && product(values.shape) > 1;
    write_tensor(looks_learned ? add_constant_node(proto, name) : *proto.add_initializer(), name,
                 values);
  }
  for (const OnnxGraphBuilder::OnnxNode& step : builder.steps) write_step(*proto.add_node(), step);
  for (const auto& [name, weight] : builder.weights) {
    write_tensor(*proto.add_initializer(), name, stored(weight.read()));
  }
}

}  // namespace

void write_onnx(const std::filesystem::path& file, const OnnxGraphBuilder& builder,
                const std::string& name, const Metadata& metadata) {
  int64_t weight_bytes = 0;
  for (const auto& entry : builder.weights)
    weight_bytes += product(entry.second.shape) * size_of(DType::float32);
  require_room_in_protobuf(weight_bytes);

  onnx::ModelProto model;
  model.set_ir_version(ir_version);
  model.add_opset_import()->set_version(opset);
  if (std::ranges::any_of(builder.steps, needs_ml_domain)) {
    onnx::OperatorSetIdProto& ml = *model.add_opset_import();
    ml.set_domain(ml_domain);
    ml.set_version(ml_opset);
  }
  model.set_producer_name("dagweft");
  model.set_producer_version(std::string(version()));
  for (const auto& [key, value] : metadata) {
    onnx::StringStringEntryProto& entry = *model.add_metadata_props();
    entry.set_key(key);
    entry.set_value(value);
  }
  model.mutable_graph()->set_name(name.empty() ? "model" : name);
  write_graph(*model.mutable_graph(), builder);
  require_room_in_protobuf(static_cast<int64_t>(model.ByteSizeLong()));
  write_file(file, [&](std::ostream& out) {
    // protobuf writes from a destructor, where an exception would end the process.
    std::ostream quiet(out.rdbuf());
    if (!model.SerializeToOstream(&quiet)) out.setstate(std::ios::failbit);
  });
}

}  // namespace dagweft::interop::exporter
