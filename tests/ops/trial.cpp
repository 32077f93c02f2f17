#include <dagweft/tests/ops/trial.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/initializer.hpp>
#include <dagweft/ir/op.hpp>
#include <dagweft/ir/passes/differentiate.hpp>
#include <dagweft/ir/passes/pipeline.hpp>
#include <dagweft/ir/passes/simplify.hpp>
#include <dagweft/ir/passes/step.hpp>

namespace dagweft::test {
namespace {

Array random_input(const TensorType& type, const Json& wish, std::mt19937& random) {
  if (type.dtype == DType::boolean) return random_array(type, 0, 1, random);
  std::vector<double> range = {-2, 2};
  if (!wish["range"].is_null()) range = wish["range"].numbers();
  Array values = random_array(type, range[0], range[1], random);
  if (wish["whole"] == Json(true)) {
    for (float& value : values.floats()) value = std::round(value);
  }
  return values;
}

KeepWhole keeps_of(const Backend& backend) {
  return [&](const Graph& graph, const Node& node) { return backend.keeps(graph, node); };
}

bool wants_gradient(const Graph& graph, const Node& node) {
  if (node.is(OpId::variable)) return attr::Variable(node).trainable();
  return node.is(OpId::input) && graph.type(node.outputs[0]).dtype == DType::float32;
}

}  // namespace

Array random_array(const TensorType& type, double low, double high, std::mt19937& random) {
  Array values(sizes_of(type.shape), type.dtype);
  for (int64_t index = 0; index < values.size(); ++index) {
    const double draw = static_cast<double>(random()) * 0x1p-32;
    values.set(index, type.dtype == DType::float32 ? std::lerp(low, high, draw)
                                                   : std::floor(std::lerp(low, high + 1, draw)));
  }
  return values;
}

Trial::Trial(const Json& model, Mode mode, int64_t batch, const Object& ranges)
    : network(build_network({model}, {.mode = mode, .sizes = {{"batch", batch}}})), mode_(mode) {
  std::mt19937 random(batch);
  const Graph& forward = network.graph;
  for (const Node* node : forward.nodes_of(OpId::input)) {
    const std::string& name = node->name();
    inputs[name] = random_input(forward.type(node->outputs[0]), ranges[name], random);
  }
  for (const Output& output : forward.outputs) {
    inputs["upstream." + output.name] = random_array(forward.type(output.value), -1, 1, random);
  }
  for (const Node* node : forward.nodes_of(OpId::variable)) {
    Array& values = variables[node->name()] = initial_values(*node, 0);
    if (values.dtype() != DType::float32) continue;
    const Array noise = random_array(forward.type(node->outputs[0]), -0.2, 0.2, random);
    for (int64_t at = 0; at < values.size(); ++at) values.set(at, values.at(at) + noise.at(at));
  }
}

Graph Trial::graph(const KeepWhole& keep) const {
  if (mode_ == Mode::inference) return forward_step(network.graph, network.graph.outputs);
  return with_gradients(network.graph, keep);
}

Graph with_gradients(const Graph& forward, const KeepWhole& keep) {
  Graph graph = run_pipeline("trial", forward, {decompose_for_gradients(keep)});
  std::vector<Value> targets;
  for (const Node& node : graph.nodes()) {
    if (wants_gradient(graph, node)) targets.push_back(node.outputs[0]);
  }
  std::vector<Seed> seeds;
  seeds.reserve(graph.outputs.size());
  for (const Output& output : graph.outputs) {
    seeds.push_back(
        {output.value, input(graph, "upstream." + output.name, graph.type(output.value)).value});
  }
  const Exprs gradients = differentiate(graph, seeds, targets);
  for (size_t index = 0; index < targets.size(); ++index) {
    const Expr gradient =
        gradients[index] ? gradients[index] : full(graph, graph.type(targets[index]), 0);
    graph.outputs.push_back({"grad." + graph.producer(targets[index]).name(), gradient.value});
  }
  return run_pipeline("trial", std::move(graph), {dce(), cse()});
}

Arrays Trial::run(Backend& backend) const {
  return run_steps(backend, graph(keeps_of(backend)), 1);
}

Arrays Trial::train(Backend& backend, int steps) const {
  return run_steps(
      backend, training_step(network.graph, *network.loss, {}, network.train, keeps_of(backend)),
      steps);
}

Arrays Trial::run_steps(Backend& backend, const Graph& graph, int steps) const {
  const auto program = backend.compile(graph);
  for (const Node* node : graph.nodes_of(OpId::variable)) {
    const auto start = variables.find(node->name());
    if (start != variables.end()) backend.write(start->first, start->second);
  }
  Arrays feed = inputs;
  (feed[std::string(learning_rate_input)] = Array())
      .set(0, network.train["optimizer"]["lr"].number());
  Arrays results;
  for (int32_t step = 1; step <= steps; ++step) {
    feed[std::string(step_input)] = Array({}, std::vector{step});
    results = program->run(feed);
  }
  for (const Update& update : graph.updates) {
    const std::string& name = graph.producer(update.variable).name();
    if (variables.contains(name)) results["updated." + name] = backend.read(name);
  }
  return results;
}

std::string mismatch(const Arrays& actual, const Arrays& expected, double tolerance) {
  for (const auto& [name, wanted] : expected) {
    const Array& given = actual.at(name);
    if (given.shape() != wanted.shape() || given.dtype() != wanted.dtype()) {
      return fmt::format("`{}` has the wrong type", name);
    }
    const int64_t size = wanted.size();
    double scale = 1;
    for (int64_t at = 0; at < size; ++at) scale = std::max(scale, std::abs(wanted.at(at)));
    for (int64_t at = 0; at < size; ++at) {
      if (std::abs(given.at(at) - wanted.at(at)) <= tolerance * scale) continue;
      return fmt::format("element {} of `{}` {} is {}, not {}", at, name, to_string(wanted.shape()),
                         given.at(at), wanted.at(at));
    }
  }
  return "";
}

}  // namespace dagweft::test
