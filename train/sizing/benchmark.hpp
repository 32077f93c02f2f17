#pragma once

#include <dagweft/runtime/loaded_model.hpp>

namespace dagweft {

struct BenchmarkOptions {
  double seconds = 2;  ///< For the timed steps. Warming up adds a fifth.
  bool profile = false;
  bool inference = false;  ///< Time what `predict` computes for a batch, in place of a step.
};

struct Benchmark {
  double step_seconds = 0;  ///< The median.
  int64_t steps = 0;        ///< The count of timed steps.
  int64_t rows = 0;         ///< In a step.
  /// From the checked model to a step that is ready to run, its first weights included.
  double compile_seconds = 0;
  double flops = 0;  ///< Of a step.
  int64_t peak_resident_bytes = 0;
  Traffic traffic;  ///< Of the program that updates the weights.
  /// Of the program that updates the weights. Its kernels have times only under `profile`.
  ProgramReport report;
};

/// Of at least one value.
double median(std::vector<double> values);

/// Times the very step that training takes, on random data. It overwrites the model's weights.
/// Among ranks, each time is the slowest one's.
Benchmark benchmark(LoadedModel& loaded, const BenchmarkOptions& options = {});

}  // namespace dagweft
