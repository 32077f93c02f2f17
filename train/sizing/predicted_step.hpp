#pragma once

#include <dagweft/train/sizing/benchmark.hpp>
#include <dagweft/train/sizing/core_prediction.hpp>

namespace dagweft {

struct PredictedStep {
  CorePrediction prediction;
  ProgramReport report;  ///< A kernel's time is that of all threads, divided by the cores.
};

/// Predicts a step on that many cores from timings on the calling thread. `alone` and `shared` are
/// one model, loaded for one thread and for `cores`. It overwrites their weights.
PredictedStep predict_step(LoadedModel& alone, LoadedModel& shared, int cores,
                           const BenchmarkOptions& options);

}  // namespace dagweft
