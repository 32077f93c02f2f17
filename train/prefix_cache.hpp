#pragma once

#include <dagweft/runtime/batching/batch_plan.hpp>
#include <dagweft/runtime/program_cache.hpp>

namespace dagweft {

/// Keeps the results of a frozen prefix for each sample, and serves them as inputs of the dataset.
///
/// A sample is always computed in the same batch, whichever batch asks for it first. Its results
/// therefore round alike in a run that was resumed.
class PrefixCache {
 public:
  /// Adds an input to `data` for each of `ends`. The data must outlive the cache.
  PrefixCache(LoadedModel& loaded, Dataset& data, NodePaths ends);

  /// Computes those that are not kept yet. Call it before a program reads them.
  void fill(std::span<const int64_t> samples);
  /// For when the weights have been replaced.
  void clear() { is_filled_.assign(is_filled_.size(), false); }

 private:
  class Results;

  Graph prefix_of(const Network& network) const;
  BatchPlan plan_batches(const Dataset& data) const;
  Program& program_for(const Batch& batch);

  LoadedModel& loaded_;
  NodePaths ends_;
  BatchPlan plan_;
  std::vector<int64_t> place_of_sample_;           ///< In the plan.
  std::vector<bool> is_filled_;                    ///< For each place.
  std::vector<std::shared_ptr<Results>> results_;  ///< For each end.
  ProgramCache programs_;
};

}  // namespace dagweft
