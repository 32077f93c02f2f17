#pragma once

#include <dagweft/runtime/batch.hpp>
#include <dagweft/support/lru_cache.hpp>

namespace dagweft {

/// All that a program's graph depends on, besides the model.
struct ProgramKey {
  int64_t rows = 0;
  DimensionSizes sizes;  ///< Of the named dimensions other than `batch`.
  std::string variant;   ///< Tells apart the graphs that one cache holds for the same sizes.

  bool operator==(const ProgramKey&) const = default;
};

/// Programs of a model, each compiled at its first use. The least recently used is dropped once the
/// cache is full. A variant's graph is made once, and specialized for each further size.
class ProgramCache {
 public:
  static constexpr size_t default_capacity = 8;
  static constexpr size_t largest_capacity = 256;

  /// Each program computes this process's part of a batch that `ranks` share.
  explicit ProgramCache(LoadedModel& loaded, const Ranks& ranks = Ranks::alone(),
                        size_t capacity = default_capacity)
      : loaded_(loaded), ranks_(ranks), programs_(capacity), graphs_(default_capacity) {}

  /// `make_graph` gives the graph at the key's sizes. It is called only if the cache has none that
  /// holds for them. The program stays valid until as many other keys as the capacity have been
  /// asked for.
  template <class MakeGraph>
  Program& get(const ProgramKey& key, const MakeGraph& make_graph) {
    return *programs_.get(key, [&] {
      return loaded_.compile(ranks_.part_of(graph_for(key, make_graph)), sibling_.get());
    });
  }

  /// The program for batches of this shape. Throws an Error if the batch cannot feed its graph.
  Program& program_for(const Batch& batch, const std::function<Graph()>& make_graph);
  /// Runs that program and returns it. Its outputs are then the batch's.
  const Program& run(const Batch& batch, const std::function<Graph()>& make_graph);

  /// Makes room for that many programs, so that a pass which needs them all compiles each once.
  void reserve(size_t programs) { programs_.reserve(std::min(programs, largest_capacity)); }
  void clear();
  /// Gives its programs their own memory for activations, so that they can run while others of the
  /// model do. It must have none yet.
  void run_apart() { sibling_ = loaded_.sibling_backend(); }

 private:
  struct KeptGraph {
    ProgramKey key;
    std::optional<Graph> graph;
  };

  Graph graph_for(const ProgramKey& key, const std::function<Graph()>& make_graph);

  LoadedModel& loaded_;
  const Ranks& ranks_;
  std::unique_ptr<Backend> sibling_;
  LruCache<ProgramKey, std::unique_ptr<Program>> programs_;
  LruCache<std::string, KeptGraph> graphs_;  ///< By variant.
};

}  // namespace dagweft
