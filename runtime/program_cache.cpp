#include <dagweft/runtime/program_cache.hpp>

namespace dagweft {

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
