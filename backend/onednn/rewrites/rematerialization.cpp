#include <dagweft/backend/onednn/rewrites/rematerialization.hpp>

#include <algorithm>
#include <optional>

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

Dropped choose_dropped(const Graph& graph, const Tuning& tuning, int segments) {
  Dropped dropped(graph.value_count());
  if (tuning.recompute_normalized) drop_cheap_activations(graph, dropped);
  drop_inner_activations(
      graph, segments > 1 ? even_segments(graph, segments) : marked_segments(graph), dropped);
  return dropped;
}

}  // namespace

Graph rematerialize(const Graph& prepared, const Tuning& tuning, int segments) {
  const auto repeat_dropped = [&](const Graph& graph) {
    return recompute(graph, choose_dropped(graph, tuning, segments));
  };
  return run_pipeline("rematerialize", prepared, {{"recompute", repeat_dropped}, dce()});
}

}  // namespace dagweft::onednn
