#include <dagweft/runtime/program_cache.hpp>

#include <dagweft/ir/passes/specialize.hpp>

namespace dagweft {

Graph ProgramCache::graph_for(const ProgramKey& key, const std::function<Graph()>& make_graph) {
  KeptGraph& kept = graphs_.get(key.variant, [] { return KeptGraph(); });
  if (kept.graph && kept.key == key) return *kept.graph;
  if (kept.graph) {
    DimensionSizes sizes = loaded_.network().sizes;
    for (const auto& [name, size] : key.sizes) sizes[name] = size;
    sizes[std::string(batch_name)] = key.rows;
    if (std::optional<Graph> specialized = specialize(*kept.graph, sizes))
      return std::move(*specialized);
  }
  kept = {key, make_graph()};
  return *kept.graph;
}

void ProgramCache::clear() {
  programs_.clear();
  graphs_.clear();
}

Program& ProgramCache::program_for(const Batch& batch, const std::function<Graph()>& make_graph) {
  return get({batch.rows(), batch.sizes()}, [&] {
    Graph graph = make_graph();
    require_feedable(graph, batch.data);
    return graph;
  });
}

const Program& ProgramCache::run(const Batch& batch, const std::function<Graph()>& make_graph) {
  Program& program = program_for(batch, make_graph);
  run_on(program, batch);
  return program;
}

}  // namespace dagweft
