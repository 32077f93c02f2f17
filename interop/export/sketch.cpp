#include <dagweft/interop/export/sketch.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>

#include <dagweft/data/files.hpp>

namespace dagweft::interop::exporter {
namespace {

Sketch::Constant stored_integers(Sizes shape, const Sizes& values) {
  return {std::move(shape), ElementType::int64, std::string(bytes_of(values))};
}

}  // namespace

Sketch::Constant stored(const Array& values) {
  const bool is_bool = values.dtype() == DType::boolean;
  return {values.shape(), element_type(values.dtype()),
          is_bool ? std::string(values.ints().begin(), values.ints().end())
                  : std::string(bytes_of(values.bytes()))};
}

Sketch::Sketch(const std::vector<std::string>& port_names) {
  for (const std::string& name : port_names) names_.reserve(name);
}

Wire Sketch::input(const Port& port) {
  inputs.push_back(port);
  return {this, port.name};
}

void Sketch::add_outputs(const std::vector<Port>& ports, const Wires& sources) {
  outputs = ports;
  std::set<std::string> computed;
  for (const Step& step : steps) computed.insert(step.outputs.begin(), step.outputs.end());
  // A step's result takes the name of its first port. Anything else needs a step to be named by.
  std::map<std::string, std::string> renamed;
  for (size_t index = 0; index < ports.size(); ++index) {
    Wire source = sources[index];
    if (source.name == ports[index].name) continue;
    path = ports[index].name;
    if (computed.erase(source.name) == 0) source = exporter::call("Identity", {source});
    renamed[source.name] = ports[index].name;
  }
  for (Step& step : steps) {
    for (std::vector<std::string>* names : {&step.inputs, &step.outputs}) {
      for (std::string& name : *names) {
        if (renamed.contains(name)) name = renamed[name];
      }
    }
  }
}

Wires Sketch::call(std::string_view op, const Wires& operands, Object attributes, size_t results) {
  Step step{.name = names_.take(fmt::format("{}/{}", path, op)),
            .op = std::string(op),
            .attributes = std::move(attributes),
            .path = path};
  for (const Wire& operand : operands) step.inputs.push_back(operand.name);
  while (step.inputs.back().empty()) step.inputs.pop_back();
  Wires made;
  for (size_t index = 0; index < results; ++index) {
    step.outputs.push_back(index == 0 ? step.name : names_.take(step.name));
    made.push_back({this, step.outputs.back()});
  }
  steps.push_back(std::move(step));
  return made;
}

Wire Sketch::with_training(Object settings) {
  steps.back().training = std::move(settings);
  return {this, steps.back().outputs[0]};
}

Wire Sketch::constant(const Array& values, std::string_view role) {
  const std::string name = names_.take(fmt::format("{}/{}", path, role));
  constants[name] = stored(values);
  return {this, name};
}

/// The name spells the values, so equal constants are stored once.
Wire Sketch::shared_constant(const std::string& name, Constant values) {
  const auto found = constants.find(name);
  if (found != constants.end() && found->second == values) return {this, name};
  return {this, constants.emplace(names_.take(name), std::move(values)).first->first};
}

Wire Sketch::scalar(double value, DType dtype) {
  Array array({}, dtype);
  array.set(0, value);
  return shared_constant(fmt::format("{}({})", to_string(dtype), value), stored(array));
}

Wire Sketch::integer(int64_t value) {
  return shared_constant(fmt::format("int64({})", value), stored_integers({}, {value}));
}

Wire Sketch::integers(const Sizes& values) {
  return shared_constant("int64" + dagweft::to_string(values),
                         stored_integers({std::ssize(values)}, values));
}

Wire Sketch::weight(const std::string& name, Weight values) {
  return {this, weights.emplace(names_.take(name), std::move(values)).first->first};
}

void Sketch::prune() {
  std::set<std::string> needed;
  for (const Port& port : outputs) needed.insert(port.name);
  const auto is_needed = [&](const std::string& name) { return needed.contains(name); };
  for (const Step& step : steps | std::views::reverse) {
    if (std::ranges::any_of(step.outputs, is_needed)) {
      needed.insert(step.inputs.begin(), step.inputs.end());
    }
  }
  std::erase_if(steps,
                [&](const Step& step) { return std::ranges::none_of(step.outputs, is_needed); });
  std::erase_if(inputs, [&](const Port& port) { return !is_needed(port.name); });
  std::erase_if(constants, [&](const auto& entry) { return !is_needed(entry.first); });
  std::erase_if(weights, [&](const auto& entry) { return !is_needed(entry.first); });
}

Wire call(std::string_view op, const Wires& operands, Object attributes) {
  return operands[0].sketch->call(op, operands, std::move(attributes), 1)[0];
}

Wire cast(const Wire& x, ElementType type) {
  return call("Cast", {x}, {{"to", static_cast<int>(type)}});
}

Wire cast(const Wire& x, DType dtype) { return cast(x, element_type(dtype)); }

Wire transpose(const Wire& x, const Sizes& axes) {
  return call("Transpose", {x}, {{"perm", axes}});
}

Wire reshape(const Wire& x, const Sizes& lengths) {
  return call("Reshape", {x, x.sketch->integers(lengths)});
}

Wire concat(const Wires& parts, int64_t axis) {
  if (parts.size() == 1) return parts[0];
  return call("Concat", parts, {{"axis", axis}});
}

Wire slice(const Wire& x, int64_t axis, int64_t start, int64_t end, int64_t step) {
  Sketch& sketch = *x.sketch;
  Wires operands = {x, sketch.integers({start}), sketch.integers({end}), sketch.integers({axis})};
  if (step != 1) operands.push_back(sketch.integers({step}));
  return call("Slice", operands);
}

Wire floor_divide(const Wire& a, const Wire& b) {
  return call("Div", {call("Sub", {a, call("Mod", {a, b})}), b});
}

Wire reduce(std::string_view op, const Wire& x, const Sizes& axes, bool keepdim) {
  if (axes.empty()) return x;
  return call(op, {x, x.sketch->integers(axes)}, {{"keepdims", int{keepdim}}});
}

Wire length_of(const Wire& x, int64_t axis) {
  return call("Gather", {call("Shape", {x}), x.sketch->integers({axis})});
}

Wire count_to(const Wire& length) {
  Sketch& sketch = *length.sketch;
  return call("Range", {sketch.integer(0), call("Squeeze", {length}), sketch.integer(1)});
}

std::optional<std::string> first_difference(const Sketch& a, const Sketch& b) {
  const auto is_same_tensor = [&](const std::string& name) {
    if (a.weights.contains(name)) {
      return b.weights.contains(name) && a.weights.at(name).shape == b.weights.at(name).shape;
    }
    return !a.constants.contains(name) ||
           (b.constants.contains(name) && a.constants.at(name) == b.constants.at(name));
  };
  const auto is_same_step = [&](const Sketch::Step& x, const Sketch::Step& y) {
    return x.op == y.op && x.inputs == y.inputs && x.outputs == y.outputs &&
           x.attributes == y.attributes && std::ranges::all_of(x.inputs, is_same_tensor);
  };
  const auto [in_a, in_b] = std::ranges::mismatch(a.steps, b.steps, is_same_step);
  if (in_a != a.steps.end()) return in_a->path;
  if (in_b != b.steps.end()) return in_b->path;
  return std::nullopt;
}

}  // namespace dagweft::interop::exporter
