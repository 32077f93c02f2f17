#pragma once

#include <span>

#include <dagweft/backend/rehearsal.hpp>
#include <dagweft/train/sizing/core_prediction.hpp>

namespace dagweft {

/// What cannot be timed on one core: an assumed machine, whose cores are like the one that timed
/// the shares. docs/benchmarking.md gives the reason for each constant.
struct MachineModel {
  int cores = 1;

  /// Each thread's arrival moves a cache line between cores, as do the release and its reading.
  static double barrier_seconds(int threads) { return threads > 1 ? 0.1e-6 * (threads + 2) : 0; }
  double bytes_per_second() const;
  int64_t shared_cache_bytes() const;

  /// The bytes that each stage moves to and from main memory, when the step is repeated.
  std::vector<int64_t> traffic(std::span<const Rehearsal::Stage> stages) const;
  /// All of a prediction that follows from the stages of one step.
  CorePrediction predict(std::span<const Rehearsal::Stage> stages) const;
};

}  // namespace dagweft
