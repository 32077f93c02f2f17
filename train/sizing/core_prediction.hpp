#pragma once

#include <cstdint>
#include <vector>

namespace dagweft {

/// A predicted time, as the sum of its causes. All are in seconds.
struct PredictedTime {
  double work = 0;       ///< The work of all threads, if it were shared evenly among the cores.
  double imbalance = 0;  ///< Waiting for a thread whose share is longer.
  double serial = 0;     ///< Waiting for tasks that only one thread runs.
  double bandwidth = 0;  ///< Waiting for main memory.
  double barriers = 0;

  double total() const { return work + imbalance + serial + bandwidth + barriers; }
};

/// A step on cores that this machine need not have. docs/benchmarking.md gives the method.
struct CorePrediction {
  int cores = 1;
  int threads = 1;  ///< Fewer than the cores if the model or its batch is too small.
  PredictedTime step;
  double one_core_seconds = 0;  ///< Of the plan for one thread, by the same method.
  int64_t barriers = 0;
  int64_t traffic_bytes = 0;    ///< To and from main memory.
  double bytes_per_second = 0;  ///< The assumed bandwidth of main memory.
  int64_t arena_bytes = 0;
  std::vector<PredictedTime> stages;  ///< Those of the profile.

  double efficiency() const { return one_core_seconds / cores / step.total(); }
  /// The part of `step.work` that sharing adds, as by summing copies of gradients. It is negative
  /// if the smaller shares run faster.
  double extra_work() const { return step.work - one_core_seconds / cores; }
};

}  // namespace dagweft
