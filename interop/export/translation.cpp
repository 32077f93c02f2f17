#include <dagweft/interop/export/translation.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include <dagweft/data/files.hpp>
#include <dagweft/interop/export/rules.hpp>
#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/formula.hpp>
#include <dagweft/ir/op.hpp>
#include <dagweft/ir/passes/simplify.hpp>

namespace dagweft::interop::exporter {
namespace {

std::vector<std::string> port_names(const Graph& graph, std::vector<std::string> names) {
  for (const Node* input : graph.nodes_of(OpId::input)) names.push_back(input->name());
  for (const Output& output : graph.outputs) names.push_back(output.name);
  return names;
}

std::vector<Value> operands_of(const LayerInstance& part, const Network& network) {
  std::vector<Value> values;
  values.reserve(part.inputs.size());
  for (const LayerInstance::Link& link : part.inputs) {
    values.push_back(network.parts[link.part].outputs[link.output]);
  }
  return values;
}

}  // namespace

Translation::Translation(Network network, const Surroundings& surroundings)
    : network_(std::move(network)),
      surroundings_(surroundings),
      builder_(port_names(graph(), surroundings.port_names)) {
  index_graph();
  for (const LayerInstance& part : network_.parts) {
    const bool is_leaf =
        part.kind != LayerInstance::Kind::block && part.kind != LayerInstance::Kind::repeat;
    if (is_leaf && std::ranges::any_of(part.outputs, needed())) translate_part(part);
  }
  add_outputs();
  builder_.prune();
}

void Translation::index_graph() {
  std::vector<Value> results;
  for (const Output& output : graph().outputs) results.push_back(output.value);
  needed_ = live_nodes(graph(), results);
  for (const Node& node : graph().nodes()) {
    if (node.is(OpId::input) && !node.name().starts_with(':')) inputs_.push_back(node.outputs[0]);
    for (Value value : node.inputs) {
      if (graph().producer(value).is(OpId::detach)) value = graph().producer(value).inputs[0];
      if (!graph().producer(value).is(OpId::variable)) continue;
      variables_read_[node.provenance.origin.get()].push_back(value);
      readers_[value].insert(node.provenance.origin.get());
    }
  }
  std::ranges::stable_partition(inputs_, needed());
  for (const Constraint& size : graph().constraints.assumed)
    assumed_[size.origin.get()].push_back(size.left);
}

/// The inputs that reach the part through a layer such as dropout. If the part also reads the same
/// value directly, that layer is left out.
std::map<Value, OnnxValue> Translation::values_passed_to(const LayerInstance& part) const {
  std::map<Value, OnnxValue> passed;
  std::set<Value> read;
  for (const LayerInstance::Link& link : part.inputs) {
    const LayerInstance& source = network_.parts[link.part];
    const Value value = source.outputs[link.output];
    const auto found = passed_on_.find(&source);
    const OnnxValue translated = found == passed_on_.end() ? OnnxValue() : found->second;
    if (read.insert(value).second && translated) passed[value] = translated;
    if (passed.contains(value) && passed[value].name != translated.name) passed.erase(value);
  }
  return passed;
}

void Translation::translate_part(const LayerInstance& part) {
  const std::vector<Value> operands = operands_of(part, network_);
  part_ = &part;
  nearby_ = operands;
  builder_.path = part.origin->path;
  passed_here_ = values_passed_to(part);
  const auto& layers = all_rules().layers;
  const auto rule = part.origin->def ? layers.find(part.origin->def->id) : layers.end();
  OnnxValues results;
  if (rule != layers.end() && part.numbers.empty()) {
    results = rule->second({*this, rule->first, part.attributes, operands, part.outputs});
  }
  if (results.empty()) {
    for (const Dim& dim : assumed_[part.origin.get()]) bake(dim);
  }
  if (!operands.empty() && part.outputs == std::vector{operands[0]}) {
    const OnnxValue own = translated(operands[0]);
    const OnnxValue given = results.empty() ? own : results[0];
    if (given.name != onnx_values_.at(operands[0]).name) passed_on_[&part] = given;
  }
  bind(part.outputs, results);
  for (const Value output : part.outputs | std::views::filter(needed())) translated(output);
  passed_here_.clear();
}

OnnxValue Translation::translated(Value value) {
  if (const auto passed = passed_here_.find(value); passed != passed_here_.end())
    return passed->second;
  if (!onnx_values_.contains(value)) translate_node(graph().producer(value));
  return onnx_values_.at(value);
}

void Translation::translate_node(const Node& node) {
  if (node.is(OpId::input) || node.is(OpId::variable) || node.is(OpId::constant)) {
    return bind(node.outputs, translate_source(node));
  }
  if (const auto rule = all_rules().ops.find(node.op->id); rule != all_rules().ops.end()) {
    const OnnxValues results =
        rule->second({*this, rule->first, node.attributes, node.inputs, node.outputs});
    if (!results.empty()) return bind(node.outputs, results);
  }
  if (node.op->decompose) return bind(node.outputs, decomposed(node));
  const Origin& origin = *node.provenance.origin;
  if (node.is(OpId::custom_call)) {
    throw Error(fmt::format("`{}` cannot be exported: it is a kernel of this program", origin.op),
                origin.span,
                "write it as a block of dagweft's ops, which may have its own `backward`");
  }
  throw Error(fmt::format("`{}` cannot be exported: ONNX has no counterpart of its `{}`", origin.op,
                          node.op->name),
              origin.span);
}

Weight Translation::weight_of(const Node& variable) const {
  const Value value = variable.outputs[0];
  Weight weight{sizes_of(graph().type(value).shape),
                std::bind_front(surroundings_.read_weight, variable.name())};
  if (attr::Variable(variable).role() == attr::Role::parameter)
    weight.use =
        attr::Variable(variable).trainable() ? Weight::Use::parameter : Weight::Use::frozen;
  weight.is_tied = readers_.contains(value) && readers_.at(value).size() > 1;
  return weight;
}

OnnxValues Translation::translate_source(const Node& node) {
  if (node.data) return {builder_.constant(*node.data)};
  const std::string& name = node.name();
  if (node.is(OpId::variable)) return {builder_.weight(name, weight_of(node))};
  const TensorType& type = graph().type(node.outputs[0]);
  const OnnxGraphBuilder::Port port = port_of(name, node.outputs[0]);
  OnnxValue fed = surroundings_.feed ? surroundings_.feed(builder_, node) : builder_.input(port);
  const auto units = surroundings_.input_units.find(name);
  const bool is_scaled = units != surroundings_.input_units.end();
  const ElementType given = is_scaled ? units->second.type : element_type(type.dtype);
  if ((surroundings_.feed ? ElementType::float64 : port.element) != given) fed = cast(fed, given);
  if (!is_scaled) return {fed};
  const auto [mean, deviation] = constants_of(units->second, type.shape);
  const OnnxValue scaled = call("Div", {call("Sub", {fed, mean}), deviation});
  return {given == ElementType::float32 ? scaled : cast(scaled, type.dtype)};
}

OnnxValues Translation::decomposed(const Node& node) {
  Graph& target = network_.graph;
  target.provenance = node.provenance;
  target.constraints.assumed.clear();
  const Exprs results = node.op->decompose(exprs_of(target, node.inputs), node.attributes);
  for (const Constraint& size : target.constraints.assumed) bake(size.left);
  OnnxValues onnx_values;
  for (const Expr result : results) onnx_values.push_back(translated(result.value));
  return onnx_values;
}

void Translation::bind(const std::vector<Value>& values, const OnnxValues& onnx_values) {
  for (size_t index = 0; index < onnx_values.size(); ++index) {
    onnx_values_.emplace(values[index], onnx_values[index]);
    nearby_.push_back(values[index]);
  }
}

OnnxValue Translation::weight(std::string_view name) {
  const std::vector<Value> operands = operands_of(*part_, network_);
  for (const Value variable : variables_read_[part_->origin.get()]) {
    const bool is_named = graph().producer(variable).name().ends_with(fmt::format(".{}", name));
    if (is_named && std::ranges::count(operands, variable) == 0) return translated(variable);
  }
  return {};
}

OnnxValue Translation::length_among(const std::vector<Value>& values, const Dim& dim) {
  for (const Value value : values) {
    const Shape& shape = graph().type(value).shape;
    const auto axis = std::ranges::find(shape, dim);
    if (axis != shape.end()) return length_of(translated(value), axis - shape.begin());
  }
  return {};
}

OnnxValue Translation::length(const Dim& dim) {
  if (dim.fixed()) return builder_.integers({dim.size});
  if (OnnxValue found = length_among({nearby_.rbegin(), nearby_.rend()}, dim)) return found;
  if (OnnxValue found = length_among(inputs_, dim)) return found;
  if (!dim.is_plain()) return computed(dim.formula());
  bake(dim);
  return builder_.integers({dim.size});
}

OnnxValue Translation::computed(const SymInt& formula) {
  OnnxValue sum;
  for (const SymInt::Term& term : formula.terms()) {
    OnnxValue value = computed(*term.factors[0]);
    for (const auto& atom : std::span(term.factors).subspan(1))
      value = call("Mul", {value, computed(*atom)});
    if (term.coefficient != 1) value = call("Mul", {value, builder_.integers({term.coefficient})});
    sum = sum ? call("Add", {sum, value}) : value;
  }
  if (formula.offset() == 0 && sum) return sum;
  const OnnxValue offset = builder_.integers({formula.offset()});
  return sum ? call("Add", {sum, offset}) : offset;
}

OnnxValue Translation::computed(const SymInt::Atom& atom) {
  using Kind = SymInt::Atom::Kind;
  if (atom.kind == Kind::name) return length(Dim(network_.sizes.at(atom.text), atom.text));
  const OnnxValues operands = {computed(atom.left), computed(atom.right)};
  if (atom.kind == Kind::quotient) return floor_divide(operands[0], operands[1]);
  return call(atom.kind == Kind::min ? "Min" : "Max", operands);
}

OnnxValue Translation::written_length(const Json& written) {
  return computed(written.is_text() ? parse_formula(written.text()) : SymInt(written.integer()));
}

void Translation::bake(const Dim& dim) {
  for (const std::string& word : network_.sizes | std::views::keys) {
    if (dim.depends_on(word)) baked_.emplace(word, builder_.path);
  }
}

std::pair<OnnxValue, OnnxValue> Translation::constants_of(const Units& units, const Shape& shape) {
  const Sizes& lengths = units.mean.shape();
  for (int64_t axis = -std::ssize(lengths); axis < 0; ++axis) {
    if (lengths.end()[axis] > 1) bake(shape.end()[axis]);
  }
  const auto constant = [&](const Array& values, std::string_view role) {
    OnnxValue made = builder_.constant(values, role);
    if (units.type == ElementType::float64) {
      builder_.constants[made.name] = {lengths, units.type,
                                       std::string(bytes_of(values.doubles()))};
    }
    return made;
  };
  return {constant(units.mean, "mean"), constant(units.deviation, "std")};
}

OnnxGraphBuilder::Port Translation::port_of(const std::string& name, Value value) const {
  const TensorType& type = graph().type(value);
  const Json& stated = surroundings_.metadata[std::string(port_type_prefix) + name];
  if (stated.is_null()) {
    const auto& scaled = graph().producer(value).is(OpId::input) ? surroundings_.input_units
                                                                 : surroundings_.output_units;
    return {name, type, scaled.contains(name) ? scaled.at(name).type : element_type(type.dtype)};
  }
  const ElementType element = element_type_named(stated.text());
  if ((is_held(element) || is_real(element)) && dtype_of(element) == type.dtype) {
    return {name, type, element};
  }
  throw Error(fmt::format("`{}` is {}, so it cannot be exported as `{}`", name,
                          dagweft::to_string(type.dtype), stated.text()),
              stated.span,
              "remove this entry, or give a type of that kind, such as `int64` for int32");
}

void Translation::add_outputs() {
  std::vector<OnnxGraphBuilder::Port> ports;
  OnnxValues sources;
  for (const Output& output : graph().outputs) {
    builder_.path = output.name;
    const OnnxGraphBuilder::Port& port = ports.emplace_back(port_of(output.name, output.value));
    OnnxValue& source = sources.emplace_back(translated(output.value));
    const Node& producer = graph().producer(output.value);
    const auto units = surroundings_.output_units.find(output.name);
    if (producer.is(OpId::input) && producer.name() == output.name && !surroundings_.feed) {
      source.name = output.name;  // One name is one tensor, so it stays as it was fed.
      continue;
    }
    ElementType made = element_type(port.type.dtype);
    if (units != surroundings_.output_units.end()) {
      if (made != units->second.type) source = cast(source, made = units->second.type);
      const auto [mean, deviation] = constants_of(units->second, port.type.shape);
      source = call("Add", {call("Mul", {source, deviation}), mean});
    }
    if (port.element != made) source = cast(source, port.element);
  }
  if (surroundings_.present) surroundings_.present(ports, sources);
  builder_.add_outputs(ports, sources);
}

}  // namespace dagweft::interop::exporter
