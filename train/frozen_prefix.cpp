#include <dagweft/train/frozen_prefix.hpp>

#include <algorithm>

#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/op.hpp>
#include <dagweft/ir/passes/coupling.hpp>
#include <dagweft/ir/passes/simplify.hpp>
#include <dagweft/runtime/batching/length_masks.hpp>

namespace dagweft {
namespace {

/// What is known of a value across the epochs.
struct Steadiness {
  bool is_steady = false;  ///< It follows from its own sample and from weights that never change.
  bool is_costly = false;  ///< A product or a convolution lies behind it.
};

bool is_steady_node(const Graph& graph, const Node& node, const Dataset& data, int64_t rows) {
  if (node.is(OpId::input)) return data.has(node.name()) && !data.is_augmented(node.name());
  if (node.is(OpId::variable)) {
    return !attr::Variable(node).trainable() &&
           std::ranges::count(graph.updates, node.outputs[0], &Update::variable) == 0;
  }
  if (node.is(OpId::full)) {
    return !TensorType{attr::Full(node).ratio().value_or(Shape())}.depends_on(batch_name);
  }
  const bool is_random = node.op->traits.random || node.provenance.origin->traits().random;
  return !is_random && coupling_of(graph, node, rows) == Coupling::none;
}

std::vector<Steadiness> steadiness_of(const Graph& graph, const Dataset& data) {
  const int64_t rows = batch_size_of(graph);
  std::vector<Steadiness> values(graph.value_count());
  for (const Node& node : graph.nodes()) {
    Steadiness own{true, node.op->flops != nullptr};
    for (const Value input : node.inputs) {
      own.is_steady &= values[input.id].is_steady;
      own.is_costly |= values[input.id].is_costly;
    }
    own.is_steady = own.is_steady && is_steady_node(graph, node, data, rows);
    for (const Value output : node.outputs) values[output.id] = own;
  }
  return values;
}

/// Whether it is float32, with a row of one size for each sample.
bool is_storable(const TensorType& type, const Dataset& data) {
  if (type.dtype != DType::float32 || type.rank() == 0 || type.shape[0].name() != batch_name)
    return false;
  return std::ranges::none_of(std::span(type.shape).subspan(1), [&](const Dim& dim) {
    return dim.depends_on(batch_name) || depends_on_any(dim, data.varying());
  });
}

/// The steady layers whose results the rest of the way to the loss reads.
std::set<const LayerInstance*> last_steady_layers(const Network& network, const Dataset& data) {
  const std::vector<Steadiness> values = steadiness_of(network.graph, data);
  const std::vector<bool> live = live_nodes(network.graph, {network.loss->value});
  const auto is_needed_anew = [&](Value value) {
    return !values[value.id].is_steady && live[network.graph.position(value)];
  };
  std::set<const LayerInstance*> layers;
  for (const LayerInstance& reader : network.parts) {
    if (reader.kind != LayerInstance::Kind::op ||
        std::ranges::none_of(reader.outputs, is_needed_anew))
      continue;
    for (const LayerInstance::Link& link : reader.inputs) {
      const LayerInstance& source = network.parts[link.part];
      const Value first = source.outputs[0];
      if (link.output == 0 && values[first.id].is_steady && values[first.id].is_costly &&
          is_storable(network.graph.type(first), data)) {
        layers.insert(&source);
      }
    }
  }
  return layers;
}

double flops_of_loss(const Network& network) {
  const std::vector<bool> live = live_nodes(network.graph, {network.loss->value});
  double total = 0;
  for (size_t place = 0; place < live.size(); ++place) {
    if (live[place]) total += flops(network.graph, network.graph.nodes()[place]);
  }
  return total;
}

}  // namespace

NodePaths frozen_prefix_ends(const LoadedModel& loaded, const Network& network, const Dataset& data,
                             int64_t samples) {
  // Reading a stored number back takes about as long as this much arithmetic.
  constexpr double flops_per_element = 256;
  constexpr double least_saved_share = 0.25;

  NodePaths paths;
  int64_t elements = 0;
  for (const LayerInstance* layer : last_steady_layers(network, data)) {
    paths.insert(layer->origin->path);
    elements += network.graph.type(layer->outputs[0]).elements();
  }
  const int64_t rows = batch_size_of(network.graph);
  const int64_t bytes = elements / rows * samples * size_of(DType::float32);
  if (paths.empty() || bytes > network.data["cache_mb"].integer() << 20) return {};

  const double whole = flops_of_loss(network);
  const double saved =
      whole - flops_of_loss(loaded.build(Mode::training, rows, data.sizes(), paths));
  const bool pays = saved >= least_saved_share * whole &&
                    saved >= flops_per_element * static_cast<double>(elements);
  return pays ? paths : NodePaths();
}

}  // namespace dagweft
