#include <dagweft/api/manual_pass.hpp>

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/passes/differentiate.hpp>
#include <dagweft/ir/passes/pipeline.hpp>
#include <dagweft/ir/passes/simplify.hpp>
#include <dagweft/ir/passes/step.hpp>
#include <dagweft/train/metrics/meter.hpp>
#include <dagweft/train/single_pass.hpp>

namespace dagweft {
namespace {

constexpr size_t most_variants = 16;
/// A variant usually has one program for each direction.
constexpr size_t most_manual_programs = 2 * most_variants;

std::string shapes_key(const Arrays& arrays) {
  std::string key;
  for (const auto& [name, array] : arrays)
    key += fmt::format(":{}:{}", name, to_string(array.shape()));
  return key;
}

std::string upstream_input(std::string_view result) {
  return fmt::format(":gradient of {}", result);
}

bool is_fed(const Graph& graph, const Output& output, const Arrays& feed) {
  const Graph needed = forward_step(graph, {output});
  return std::ranges::all_of(needed.nodes_of(OpId::input), [&](const Node* input) {
    const std::string& name = input->name();
    return name.starts_with(':') || feed.contains(name);
  });
}

void require_known_inputs(const Network& network, const Arrays& feed) {
  std::vector<std::string_view> names;
  for (const LayerInstance& part : network.parts) {
    if (part.kind == LayerInstance::Kind::input) names.push_back(part.origin->path);
  }
  for (const auto& [name, array] : feed) {
    if (std::ranges::count(names, name) > 0) continue;
    throw Error(Code::usage, fmt::format("the model has no input `{}`", name), {},
                suggest(name, names));
  }
}

void require_upstream_fits(const Graph& graph, const std::vector<Output>& results,
                           const std::string& name, const Array& gradient) {
  const auto result = std::ranges::find(results, name, &Output::name);
  if (result == results.end()) {
    std::vector<std::string_view> names;
    names.reserve(results.size());
    for (const Output& other : results) names.push_back(other.name);
    throw Error(Code::usage, fmt::format("the last `forward` did not compute `{}`", name), {},
                "it computed " + quoted_list(names, "and"));
  }
  const TensorType& type = graph.type(result->value);
  if (type.dtype != DType::float32) {
    throw Error(Code::usage,
                fmt::format("`{}` is {}, so it has no gradient", name, to_string(type.dtype)));
  }
  if (gradient.shape() == sizes_of(type.shape)) return;
  throw Error(Code::usage,
              fmt::format("`{}` is {}, but its gradient is {}", name,
                          to_string(sizes_of(type.shape)), to_string(gradient.shape())));
}

}  // namespace

std::vector<Output> leaves_requiring_gradients(const Network& network) {
  std::vector<Output> leaves;
  for (const Node* variable : network.graph.nodes_of(OpId::variable)) {
    if (attr::Variable(*variable).trainable())
      leaves.push_back({variable->name(), variable->outputs[0]});
  }
  for (const LayerInstance& part : network.parts) {
    const bool is_wanted =
        part.kind == LayerInstance::Kind::input && part.attributes["requires_grad"] == Json(true);
    if (is_wanted && !part.outputs.empty()) leaves.push_back({part.origin->path, part.outputs[0]});
  }
  return leaves;
}

Value value_at(const Network& network, std::string_view path, size_t output) {
  const auto is_wanted = [&](const LayerInstance& part) { return part.origin->path == path; };
  const auto part = std::ranges::find_if(network.parts, is_wanted);
  if (part == network.parts.end() || output >= part->outputs.size())
    throw Error(network.diagnostics);
  return part->outputs[output];
}

ManualPass::ManualPass(LoadedModel& loaded)
    : loaded_(loaded),
      variants_(most_variants),
      programs_(loaded, Ranks::alone(), most_manual_programs) {}

ManualPass::Variant ManualPass::make_variant(std::string key, const Arrays& feed, Mode mode) const {
  require_known_inputs(loaded_.network(), feed);
  BuildOptions options = build_options(loaded_.fitted(), mode);
  options.custom_gradients = true;
  for (const auto& [name, size] : sizes_from_feed(loaded_.document(), feed))
    options.sizes[name] = size;
  Variant variant{std::move(key), build_network(loaded_.document(), options)};
  const Graph& graph = variant.network.graph;
  variant.results = graph.outputs;
  std::vector<Output> losses = variant.network.losses;
  if (variant.network.loss) losses.push_back(*variant.network.loss);
  for (const Output& loss : losses) {
    if (std::ranges::count(variant.results, loss.name, &Output::name) == 0 &&
        is_fed(graph, loss, feed))
      variant.results.push_back(loss);
  }
  return variant;
}

Arrays ManualPass::forward(const Arrays& feed, Mode mode, int32_t step) {
  current_ = nullptr;
  upstream_.clear();
  const std::string key = (mode == Mode::training ? "training" : "inference") + shapes_key(feed);
  Variant& variant = variants_.get(key, [&] { return make_variant(key, feed, mode); });
  Program& program = programs_.get({.variant = key}, [&] {
    Graph graph = variant.network.graph;
    graph.outputs = variant.results;
    return run_pipeline("manual_forward", std::move(graph), {dce(), cse()});
  });
  feed_ = feed;
  // Each pass has new draws, and in inference the step does not move.
  scalars_ = {.batch = step, .seed = mode == Mode::inference ? inference_passes_++ : 0};
  Arrays results = run(program, feed);
  current_ = &variant;
  return results;
}

Arrays ManualPass::run(Program& program, Arrays arrays) const {
  return run_converted(program, arrays, scalars_);
}

ManualPass::Variant& ManualPass::current() const {
  if (current_) return *current_;
  throw Error(Code::usage, "there is no `forward` to go back through", {},
              "call `forward` first, and again after the model or its weights change");
}

const Arrays& ManualPass::backward(const Arrays& upstream) {
  const Variant& variant = current();
  Arrays seeds = upstream;
  if (seeds.empty()) {
    const Output& loss = loss_of(variant.network);
    const auto result = std::ranges::find(variant.results, loss.name, &Output::name);
    const Value value = result == variant.results.end() ? loss.value : result->value;
    seeds[loss.name] = Array(sizes_of(variant.network.graph.type(value).shape), std::vector{1.0F});
  }
  for (const auto& [name, gradient] : seeds) {
    require_upstream_fits(variant.network.graph, variant.results, name, gradient);
  }
  upstream_ = std::move(seeds);
  const std::vector<Output> leaves = leaves_requiring_gradients(variant.network);
  gradients_ = leaves.empty() ? Arrays() : run_backward(leaves, "");
  return *gradients_;
}

const Arrays& ManualPass::gradients() const {
  if (gradients_) return *gradients_;
  throw Error(Code::usage, "there are no gradients yet", {}, "call `forward`, then `backward`");
}

Array ManualPass::gradient_at(const std::string& path, size_t output) {
  const Value value = value_at(current().network, path, output);
  if (upstream_.empty()) throw Error(Code::usage, "no `backward` has followed the last `forward`");
  return run_backward({{path, value}}, std::to_string(value.id)).at(path);
}

Arrays ManualPass::run_backward(const std::vector<Output>& targets,
                                const std::string& targets_key) {
  const std::string key =
      fmt::format("{} backward to {}{}", current().key, targets_key, shapes_key(upstream_));
  Program& program = programs_.get({.variant = key}, [&] { return backward_graph(targets); });
  Arrays arrays = feed_;
  for (const auto& [name, gradient] : upstream_) arrays[upstream_input(name)] = gradient;
  return run(program, std::move(arrays));
}

/// Equal nodes are merged only afterwards, or two targets would have the sum of their gradients.
Graph ManualPass::backward_graph(const std::vector<Output>& targets) const {
  Graph graph = current().network.graph;
  graph.updates.clear();
  graph.outputs = targets;
  for (const Output& result : current().results) {
    if (upstream_.contains(result.name)) graph.outputs.push_back(result);
  }
  graph = run_pipeline("manual_backward", std::move(graph),
                       {dce(), decompose_for_gradients(loaded_.keeps())});

  std::vector<Value> values;
  std::vector<Seed> seeds;
  for (const Output& output : graph.outputs) {
    if (values.size() < targets.size()) {
      values.push_back(output.value);
    } else {
      seeds.push_back({output.value,
                       input(graph, upstream_input(output.name), graph.type(output.value)).value});
    }
  }
  const Exprs gradients = differentiate(graph, seeds, values);
  std::vector<Output> outputs = targets;
  for (size_t index = 0; index < outputs.size(); ++index) {
    const Expr gradient =
        gradients[index] ? gradients[index] : full(graph, graph.type(values[index]), 0);
    outputs[index].value = gradient.value;
  }
  return forward_step(std::move(graph), std::move(outputs));
}

}  // namespace dagweft
