#include <dagweft/ir/passes/simplify.hpp>

#include <ranges>
#include <unordered_map>

#include <dagweft/ir/op.hpp>
#include <dagweft/ir/passes/rewrite.hpp>

namespace dagweft {
namespace {

size_t hash_of(const Node& node) {
  size_t hash = std::hash<const void*>()(node.op) ^ std::hash<const void*>()(node.data.get());
  for (const Value input : node.inputs) hash = hash * 1000003 + input.id;
  for (const Member& attribute : node.attributes) {
    const Json& value = attribute.value;
    if (value.is_number()) hash = hash * 1000003 + std::hash<double>()(value.number());
    if (value.is_text()) hash = hash * 1000003 + std::hash<std::string>()(value.text());
  }
  return hash;
}

bool equal(const Node& a, const Node& b) {
  return a.op == b.op && a.inputs == b.inputs && a.after == b.after && a.data == b.data &&
         a.attributes == b.attributes;
}

Graph remove_dead_nodes(const Graph& graph) {
  std::vector<Value> results;
  results.reserve(graph.outputs.size() + 2 * graph.updates.size());
  for (const Output& output : graph.outputs) results.push_back(output.value);
  for (const Update& update : graph.updates) {
    results.insert(results.end(), {update.variable, update.value});
  }
  const std::vector<bool> live = live_nodes(graph, results);
  Rewriter rewriter(graph);
  return rewriter.run([&](const Node& node) {
    if (live[graph.position(node.outputs[0])]) rewriter.copy(node);
  });
}

Graph merge_equal_nodes(const Graph& graph) {
  std::unordered_multimap<size_t, const Node*> seen;
  Rewriter rewriter(graph);
  return rewriter.run([&](const Node& node) {
    if (node.op->traits.random) return rewriter.copy(node);
    if (node.is(OpId::cast) && graph.type(node.inputs[0]) == graph.type(node.outputs[0])) {
      return rewriter.replace(node, {rewriter.lookup(node.inputs[0])});
    }
    Node translated = rewriter.translate(node);
    const size_t hash = hash_of(translated);
    auto [match, last] = seen.equal_range(hash);
    while (match != last && !equal(*match->second, translated)) ++match;
    if (match == last) match = seen.emplace(hash, &rewriter.target().append(std::move(translated)));
    rewriter.replace(node, exprs_of(rewriter.target(), match->second->outputs));
  });
}

Graph swap_relu_and_pooling(const Graph& graph) {
  std::vector<int> readers(graph.value_count());
  for (const Output& output : graph.outputs) ++readers[output.value.id];
  for (const Node& node : graph.nodes()) {
    for (const Value input : node.inputs) ++readers[input.id];
  }
  Rewriter rewriter(graph);
  return rewriter.run([&](const Node& node) {
    if (!node.is(OpId::window_max) || readers[node.inputs[0].id] > 1) return rewriter.copy(node);
    const Node& relu = graph.producer(node.inputs[0]);
    if (!relu.is(OpId::relu)) return rewriter.copy(node);
    const Expr pooled = emit(
        OpId::window_max, {cast(rewriter.lookup(relu.inputs[0]), DType::float32)}, node.attributes);
    rewriter.target().provenance = relu.provenance;
    rewriter.replace(node, {emit(OpId::relu, {pooled})});
  });
}

}  // namespace

std::vector<bool> live_nodes(const Graph& graph, const std::vector<Value>& results) {
  std::vector<bool> live(graph.nodes().size());
  for (const Value result : results) live[graph.position(result)] = true;
  for (const Node& node : graph.nodes() | std::views::reverse) {
    if (!live[graph.position(node.outputs[0])]) continue;
    for (const Value input : node.inputs) live[graph.position(input)] = true;
  }
  return live;
}

Pass dce() { return {"dce", remove_dead_nodes}; }

Pass cse() { return {"cse", merge_equal_nodes}; }

Pass pool_before_relu() { return {"pool_before_relu", swap_relu_and_pooling}; }

}  // namespace dagweft
