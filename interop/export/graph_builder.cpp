#include <dagweft/interop/export/graph_builder.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include <dagweft/data/files.hpp>

namespace dagweft::interop::exporter {
namespace {

OnnxGraphBuilder::Constant stored_integers(Sizes shape, const Sizes& values) {
  return {std::move(shape), ElementType::int64, std::string(bytes_of(values))};
}

void add_tensors_read(const OnnxGraphBuilder::OnnxNode& step, std::set<std::string>& names) {
  names.insert(step.inputs.begin(), step.inputs.end());
  for (const OnnxGraphBuilder::OnnxNode& inner : step.body) add_tensors_read(inner, names);
}

}  // namespace

OnnxGraphBuilder::Constant stored(const Array& values) {
  return {values.shape(), element_type(values.dtype()), std::string(bytes_of(values.bytes()))};
}

OnnxGraphBuilder::OnnxGraphBuilder(const std::vector<std::string>& port_names) {
  for (const std::string& name : port_names) names_.reserve(name);
}

OnnxValue OnnxGraphBuilder::input(const Port& port) {
  inputs.push_back(port);
  return {this, port.name};
}

void OnnxGraphBuilder::add_outputs(const std::vector<Port>& ports, const OnnxValues& sources) {
  outputs = ports;
  std::set<std::string> computed;
  for (const OnnxNode& step : steps) computed.insert(step.outputs.begin(), step.outputs.end());
  // A node's result is renamed to the first output that it feeds. Any other source needs an
  // `Identity` node to carry the output's name.
  std::map<std::string, std::string> renamed;
  for (size_t index = 0; index < ports.size(); ++index) {
    OnnxValue source = sources[index];
    if (source.name == ports[index].name) continue;
    path = ports[index].name;
    if (computed.erase(source.name) == 0) source = exporter::call("Identity", {source});
    renamed[source.name] = ports[index].name;
  }
  for (OnnxNode& step : steps) {
    for (std::vector<std::string>* names : {&step.inputs, &step.outputs}) {
      for (std::string& name : *names) {
        if (renamed.contains(name)) name = renamed[name];
      }
    }
  }
}

OnnxValues OnnxGraphBuilder::call(std::string_view op, const OnnxValues& operands,
                                  Object attributes, size_t results) {
  OnnxNode step{.name = names_.take(fmt::format("{}/{}", path, op)),
                .op = std::string(op),
                .attributes = std::move(attributes),
                .path = path};
  for (const OnnxValue& operand : operands) step.inputs.push_back(operand.name);
  while (!step.inputs.empty() && step.inputs.back().empty()) step.inputs.pop_back();
  OnnxValues made;
  for (size_t index = 0; index < results; ++index) {
    step.outputs.push_back(index == 0 ? step.name : names_.take(step.name));
    made.push_back({this, step.outputs.back()});
  }
  steps.push_back(std::move(step));
  return made;
}

OnnxValues OnnxGraphBuilder::loop(const OnnxValue& trips, const OnnxValues& state,
                                  const LoopBody& body) {
  // ONNX gives a body the trip's number and whether to go on, and takes the second back.
  OnnxValues given(2 + state.size());
  for (OnnxValue& value : given) value = {this, names_.take(path + "/state")};
  std::vector<OnnxNode> outer = std::exchange(steps, {});
  OnnxValues made = body(given[0], {given.begin() + 2, given.end()});
  made.insert(made.begin(), exporter::call("Identity", {given[1]}));
  std::vector<OnnxNode> inner = std::exchange(steps, std::move(outer));

  OnnxValues operands = {trips, scalar(1, DType::boolean)};
  operands.insert(operands.end(), state.begin(), state.end());
  OnnxValues results = call("Loop", operands, {}, state.size());
  OnnxNode& step = steps.back();
  step.body = std::move(inner);
  for (const OnnxValue& value : given) step.body_inputs.push_back(value.name);
  for (const OnnxValue& value : made) step.body_outputs.push_back(value.name);
  return results;
}

OnnxValue OnnxGraphBuilder::with_training(Object settings) {
  steps.back().training = std::move(settings);
  return {this, steps.back().outputs[0]};
}

OnnxValue OnnxGraphBuilder::constant(const Array& values, std::string_view role) {
  const std::string name = names_.take(fmt::format("{}/{}", path, role));
  constants[name] = stored(values);
  return {this, name};
}

OnnxValue OnnxGraphBuilder::shared_constant(const std::string& name, Constant values) {
  const auto found = constants.find(name);
  if (found != constants.end() && found->second == values) return {this, name};
  return {this, constants.emplace(names_.take(name), std::move(values)).first->first};
}

OnnxValue OnnxGraphBuilder::scalar(double value, DType dtype) {
  Array array({}, dtype);
  array.set(0, value);
  return shared_constant(fmt::format("{}({})", to_string(dtype), value), stored(array));
}

OnnxValue OnnxGraphBuilder::integer(int64_t value) {
  return shared_constant(fmt::format("int64({})", value), stored_integers({}, {value}));
}

OnnxValue OnnxGraphBuilder::integers(const Sizes& values) {
  return shared_constant("int64" + dagweft::to_string(values),
                         stored_integers({std::ssize(values)}, values));
}

OnnxValue OnnxGraphBuilder::weight(const std::string& name, Weight values) {
  return {this, weights.emplace(names_.take(name), std::move(values)).first->first};
}

void OnnxGraphBuilder::prune() {
  std::set<std::string> needed;
  for (const Port& port : outputs) needed.insert(port.name);
  const auto is_needed = [&](const std::string& name) { return needed.contains(name); };
  for (const OnnxNode& step : steps | std::views::reverse) {
    if (std::ranges::any_of(step.outputs, is_needed)) add_tensors_read(step, needed);
  }
  std::erase_if(
      steps, [&](const OnnxNode& step) { return std::ranges::none_of(step.outputs, is_needed); });
  std::erase_if(inputs, [&](const Port& port) { return !is_needed(port.name); });
  std::erase_if(constants, [&](const auto& entry) { return !is_needed(entry.first); });
  std::erase_if(weights, [&](const auto& entry) { return !is_needed(entry.first); });
}

OnnxValue call(std::string_view op, const OnnxValues& operands, Object attributes) {
  return operands[0].builder->call(op, operands, std::move(attributes), 1)[0];
}

OnnxValue cast(const OnnxValue& x, ElementType type) {
  return call("Cast", {x}, {{"to", static_cast<int>(type)}});
}

OnnxValue cast(const OnnxValue& x, DType dtype) { return cast(x, element_type(dtype)); }

OnnxValue transpose(const OnnxValue& x, const Sizes& axes) {
  return call("Transpose", {x}, {{"perm", axes}});
}

OnnxValue reshape(const OnnxValue& x, const Sizes& lengths) {
  return call("Reshape", {x, x.builder->integers(lengths)});
}

OnnxValue concat(const OnnxValues& parts, int64_t axis) {
  if (parts.size() == 1) return parts[0];
  return call("Concat", parts, {{"axis", axis}});
}

OnnxValue slice(const OnnxValue& x, int64_t axis, int64_t start, int64_t end, int64_t step) {
  OnnxGraphBuilder& builder = *x.builder;
  OnnxValues operands = {x, builder.integers({start}), builder.integers({end}),
                         builder.integers({axis})};
  if (step != 1) operands.push_back(builder.integers({step}));
  return call("Slice", operands);
}

OnnxValue floor_divide(const OnnxValue& a, const OnnxValue& b) {
  return call("Div", {call("Sub", {a, call("Mod", {a, b})}), b});
}

OnnxValue reduce(std::string_view op, const OnnxValue& x, const Sizes& axes, bool keepdim) {
  if (axes.empty()) return x;
  return call(op, {x, x.builder->integers(axes)}, {{"keepdims", int{keepdim}}});
}

OnnxValue length_of(const OnnxValue& x, int64_t axis) {
  return call("Gather", {call("Shape", {x}), x.builder->integers({axis})});
}

OnnxValue count_to(const OnnxValue& length) {
  OnnxGraphBuilder& builder = *length.builder;
  return call("Range", {builder.integer(0), call("Squeeze", {length}), builder.integer(1)});
}

}  // namespace dagweft::interop::exporter
