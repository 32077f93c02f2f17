#include <dagweft/backend/onednn/rewrites/rematerialization.hpp>

#include <algorithm>
#include <optional>

#include <dagweft/backend/onednn/conv_geometry.hpp>
#include <dagweft/backend/onednn/lowering/sharing.hpp>
#include <dagweft/ir/op.hpp>
#include <dagweft/ir/passes/recompute.hpp>
#include <dagweft/ir/passes/simplify.hpp>
#include <dagweft/support/cores.hpp>

namespace dagweft::onednn {
namespace {

/// Batch norm's input lives across barriers, so it is in main memory, and backward reads it anyway.
/// Recomputing an elementwise function of it is quicker than also storing and loading that result.
/// Dropout's mask is likewise quicker to draw again than to load.
void drop_cheap_activations(const Graph& graph, Dropped& dropped) {
  const auto is_large = [&](Value value) {
    return graph.type(value).bytes() > core_cache_bytes() / 2;
  };
  std::vector<std::optional<Value>> root(graph.value_count());
  for (const Node* moments : graph.nodes_of(OpId::moments)) {
    if (const Value input = moments->inputs[0]; is_large(input)) root[input.id] = input;
  }
  for (const Node* random : graph.nodes_of(OpId::random_uniform)) {
    const Value draws = random->outputs[0];
    if (is_large(draws)) root[draws.id] = draws;
    dropped[draws.id] = is_large(draws);
  }
  for (const Node& node : graph.nodes()) {
    const Value result = node.outputs[0];
    if (!node.op->traits.elementwise || node.provenance.phase != Phase::forward || root[result.id])
      continue;
    std::vector<std::optional<Value>> sources;
    for (const Value input : node.inputs) {
      if (graph.type(input).depends_on(batch_name)) sources.push_back(root[input.id]);
    }
    if (sources.empty() || std::ranges::count(sources, sources[0]) != std::ssize(sources)) continue;
    root[result.id] = sources[0];
    dropped[result.id] = sources[0].has_value();
  }
}

/// A pointwise convolution from a few channels to many more, as in an inverted residual block.
bool is_cheap_expansion(const Graph& graph, const Node& node) {
  constexpr int64_t most_inputs = 64;
  if (!node.is(OpId::convolution)) return false;
  const Geometry geometry = *geometry_of(graph, node);
  const int64_t inputs = geometry.input[1].size;
  return geometry.taps() == 1 && inputs <= most_inputs && geometry.output[1].size >= 4 * inputs;
}

/// Many threads wait for main memory once the inputs of batch norm outgrow their caches. Repeating
/// a cheap expansion is then quicker than storing and loading its result.
void drop_expansions(const Graph& graph, int threads, Dropped& dropped) {
  const std::vector<const Node*> norms = graph.nodes_of(OpId::moments);
  int64_t bytes = 0;
  for (const Node* moments : norms) bytes += graph.type(moments->inputs[0]).bytes();
  const int64_t shared_cache = 2 * core_cache_bytes() * std::max(threads, 16);
  if (bytes <= shared_cache) return;
  for (const Node* moments : norms) {
    const Value input = moments->inputs[0];
    // The repeat crosses a barrier, so it must fit in the cache beside two tensors of its size.
    const bool fits = 3 * graph.type(input).bytes() <= shared_cache;
    if (fits && is_cheap_expansion(graph, graph.producer(input))) dropped[input.id] = true;
  }
}

Dropped choose_dropped(const Graph& graph, const BackendOptions& options, int segments) {
  const Tuning& tuning = options.tuning;
  Dropped dropped(graph.value_count());
  if (tuning.recompute_normalized) drop_cheap_activations(graph, dropped);
  if (tuning.recompute_normalized && options.threads >= many_threads)
    drop_expansions(graph, options.threads, dropped);
  drop_inner_activations(
      graph, segments > 1 ? even_segments(graph, segments) : marked_segments(graph), dropped);
  return dropped;
}

}  // namespace

Graph rematerialize(const Graph& prepared, const BackendOptions& options, int segments) {
  const auto repeat_dropped = [&](const Graph& graph) {
    return recompute(graph, choose_dropped(graph, options, segments));
  };
  return run_pipeline("rematerialize", prepared, {{"recompute", repeat_dropped}, dce()});
}

}  // namespace dagweft::onednn
