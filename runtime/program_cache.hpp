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

/// Programs of a model, each compiled at its first use. A program keeps packed copies of the
/// weights, so the least recently used is dropped once the cache is full.
class ProgramCache {
 public:
  static constexpr size_t default_capacity = 8;
  static constexpr size_t largest_capacity = 256;

  explicit ProgramCache(LoadedModel& loaded, size_t capacity = default_capacity)
      : loaded_(loaded), programs_(capacity) {}

  /// Compiles `make_graph()` unless the key's program is kept. The program stays valid until as
  /// many other keys as the capacity have been asked for.
  template <class MakeGraph>
  Program& get(const ProgramKey& key, const MakeGraph& make_graph) {
    return *programs_.get(key, [&] { return loaded_.compile(make_graph()); });
  }

  /// The program for batches of this shape. Throws an Error if the batch cannot feed its graph.
  Program& program_for(const Batch& batch, const std::function<Graph()>& make_graph);
  /// Runs that program and returns it. Its outputs are then the batch's.
  const Program& run(const Batch& batch, const std::function<Graph()>& make_graph);

  /// Makes room for that many programs, so that a pass which needs them all compiles each once.
  void reserve(size_t programs) { programs_.reserve(std::min(programs, largest_capacity)); }
  void clear() { programs_.clear(); }

 private:
  LoadedModel& loaded_;
  LruCache<ProgramKey, std::unique_ptr<Program>> programs_;
};

}  // namespace dagweft
