#include <dagweft/runtime/units/units.hpp>

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include <dagweft/ir/op.hpp>
#include <dagweft/ir/passes/simplify.hpp>
#include <dagweft/runtime/batching/length_masks.hpp>
#include <dagweft/runtime/units/counterparts.hpp>
#include <dagweft/runtime/units/trace.hpp>

namespace dagweft {
namespace {

std::map<Value, Scaling> input_scalings(const Graph& graph, const Fitted& fitted) {
  std::map<Value, Scaling> scalings;
  for (const Node* input : graph.nodes_of(OpId::input)) {
    scalings[input->outputs[0]] = scaling_of(graph, *input, fitted);
  }
  return scalings;
}

/// Such as `standardized x after narrow, abs`. Empty if it is learnt, or no input is behind it.
std::string recipe_of(const Graph& graph, Value value, const Fitted& fitted) {
  if (depends_on_weights(graph, value)) return {};
  const std::vector<bool> is_behind = live_nodes(graph, {value});
  std::vector<std::string> inputs;
  std::vector<std::string> ops;
  for (const Node& node : graph.nodes()) {
    if (!is_behind[graph.position(node.outputs[0])]) continue;
    if (node.is(OpId::input)) {
      const std::string& name = node.name();
      if (name.starts_with(':')) continue;
      inputs.push_back(fitted[name].scaling.empty() ? name : "standardized " + name);
    } else if (!node.inputs.empty() && std::ranges::count(ops, node.provenance.origin->op) == 0) {
      ops.push_back(node.provenance.origin->op);
    }
  }
  if (inputs.empty()) return {};
  return fmt::format("{} after {}", fmt::join(inputs, " and "), fmt::join(ops, " and "));
}

/// The standardized inputs that the loss reads by a way of its own, and not through an output.
std::set<Value> standardized_targets(const Network& network, const Fitted& fitted) {
  if (!network.loss) return {};
  const Graph& graph = network.graph;
  std::vector<Value> outputs;
  for (const Output& output : graph.outputs) {
    if (output.value != network.loss->value) outputs.push_back(output.value);
  }
  const std::vector<bool> predicts = live_nodes(graph, outputs);
  const std::vector<bool> counts = live_nodes(graph, {network.loss->value});
  std::set<Value> targets;
  for (size_t position = 0; position < counts.size(); ++position) {
    if (!counts[position] || predicts[position]) continue;
    for (const Value operand : graph.nodes()[position].inputs) {
      const Node& source = graph.producer(operand);
      if (source.is(OpId::input) && !fitted[source.name()].scaling.empty()) targets.insert(operand);
    }
  }
  return targets;
}

/// Adds all that meets those values element by element, as a predicted deviation meets its target,
/// and all that is computed from one of them alone. Units do not carry through a layer with
/// weights.
std::set<Value> with_commensurate(const Graph& graph, std::set<Value> values) {
  const auto is_in = [&](Value value) { return values.contains(value); };
  const auto add = [&](const std::vector<Value>& more) {
    for (const Value value : more) {
      if (graph.type(value).depends_on(batch_name)) values.insert(value);
    }
  };
  const auto spread = [&](const Node& node) {
    const bool is_two_way = node.op->traits.elementwise || node.op->traits.view;
    const bool reads_one = std::ranges::any_of(node.inputs, is_in);
    if (reads_one && (is_two_way || node.inputs.size() == 1)) add(node.outputs);
    if (is_two_way && std::ranges::any_of(node.outputs, is_in)) add(node.inputs);
  };
  for (size_t before = 0; before < values.size();) {
    before = values.size();
    std::ranges::for_each(graph.nodes(), spread);
    std::for_each(graph.nodes().rbegin(), graph.nodes().rend(), spread);
  }
  return values;
}

/// Adds the scalings of what a regression predicts of a target that has `scaling`.
void add_predictions(const Graph& graph, const Head& head, Scaling scaling,
                     std::map<Value, Scaling>& predictions) {
  if (head.takes_logarithm) return;
  scaling.run *= std::max<int64_t>(std::ssize(head.quantiles), 1);
  predictions[before_reshaping(graph, head.prediction)] = scaling;
  if (!head.variance) return;
  // A variance that several columns share has no one unit.
  if (graph.type(*head.variance).elements() != graph.type(head.target).elements()) return;
  std::ranges::fill(scaling.mean, 0);
  for (double& deviation : scaling.deviation) deviation *= deviation;
  predictions[before_reshaping(graph, *head.variance)] = scaling;
}

/// A sample is in the units of the data that it imitates.
ValueUnits units_of_sample(const Network& network, Value output, const Fitted& fitted) {
  const Graph& graph = network.graph;
  const std::vector<Head> heads = find_heads(network);
  for (const Value other : counterparts_of(network, output)) {
    if (product(graph.type(other).shape).size != product(graph.type(output).shape).size) continue;
    if (const Node& source = graph.producer(other); source.is(OpId::input))
      return ValueUnits{scaling_of(graph, source, fitted)};
    for (const Head& head : heads) {
      if (head.task == Task::regression && before_reshaping(graph, head.prediction) == other)
        return units_of_target(graph, head, fitted);
    }
  }
  const auto is_scaled = [](const auto& input) { return !input.second.scaling.empty(); };
  return {.name = std::ranges::any_of(fitted.inputs, is_scaled) ? "standardized" : ""};
}

}  // namespace

Scaling scaling_of(const Graph& graph, const Node& input, const Fitted& fitted) {
  Scaling scaling = fitted[input.name()].scaling;
  const Sizes shape = sizes_of(graph.type(input.outputs[0]).shape);
  const auto holds_channels = [&](size_t axis) {
    return axis + 1 < shape.size() && shape[axis] == std::ssize(scaling.mean);
  };
  const size_t axis = fitted.series && holds_channels(2) ? 2 : 1;
  if (scaling.run > 1 && holds_channels(axis))
    scaling.run = product(std::span(shape).subspan(axis + 1));
  return scaling;
}

ValueUnits units_of_target(const Graph& graph, const Head& head, const Fitted& fitted) {
  for (const Node* input : graph.nodes_of(OpId::input)) {
    if (input->name() == head.target_input) return {scaling_of(graph, *input, fitted)};
  }
  const std::optional<Scaling> traced =
      trace_scaling(graph, head.target, input_scalings(graph, fitted));
  // The metrics need a scale for each column, which a target that is flattened has lost.
  if (traced && (traced->empty() || std::ssize(traced->mean) == width_of(graph, head)))
    return {*traced};
  return {.name = recipe_of(graph, head.target, fitted)};
}

ValueUnits units_of_step(const Graph& graph, const Head& head, const Fitted& fitted,
                         const DimensionNames& ragged) {
  ValueUnits units = units_of_target(graph, head, fitted);
  const Shape& shape = graph.type(head.target).shape;
  const auto axis =
      std::ranges::find_if(shape, [&](const Dim& dim) { return depends_on_any(dim, ragged); });
  if (axis == shape.end() || units.scaling.empty()) return units;
  const int64_t width = product(std::span(axis + 1, shape.end())).size;
  Scaling step;
  for (int64_t column = 0; column < width_of(graph, head, ragged); ++column) {
    const size_t entry =
        units.scaling.entry_of(column / width * axis->size * width + column % width);
    step.mean.push_back(units.scaling.mean[entry]);
    step.deviation.push_back(units.scaling.deviation[entry]);
  }
  return {step};
}

ValueUnits units_of_output(const Network& network, Value output, const Fitted& fitted) {
  const Graph& graph = network.graph;
  if (graph.type(output).dtype != DType::float32) return {};
  if (is_drawn(graph, output)) return units_of_sample(network, output, fitted);
  if (!with_commensurate(graph, standardized_targets(network, fitted)).contains(output)) return {};
  std::map<Value, Scaling> predictions;
  for (const Head& head : find_heads(network)) {
    if (head.task != Task::regression) continue;
    const ValueUnits units = units_of_target(graph, head, fitted);
    if (units.name.empty()) add_predictions(graph, head, units.scaling, predictions);
  }
  if (const std::optional<Scaling> traced = trace_scaling(graph, output, predictions))
    return {*traced};
  return {.name = "standardized"};
}

bool has_standardized_loss(const Network& network, const Fitted& fitted) {
  return !standardized_targets(network, fitted).empty();
}

}  // namespace dagweft
