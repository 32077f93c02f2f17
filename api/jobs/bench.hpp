#pragma once

#include <optional>

#include <dagweft/api/jobs/job.hpp>
#include <dagweft/train/sizing/core_prediction.hpp>

namespace dagweft {

struct BenchRequest {
  double seconds = 2;      ///< For the timed steps. Warming up adds a fifth.
  bool inference = false;  ///< Whether to time the prediction of a batch, in place of a step.
  bool profile = false;
  bool tune = false;
  int cores = 0;  ///< Unless it is 0, also predicts the step's time on that many cores.
};

struct BenchResult {
  struct Kernel {
    std::string name;
    std::string implementation;
    std::vector<std::string> nodes;  ///< The user's nodes that went into it, each once.
    int64_t stage = 0;               ///< Threads meet at a barrier where it changes.
    double seconds = 0;
    double flops = 0;
  };

  double step_seconds = 0;  ///< The median.
  double compile_seconds = 0;
  double flops = 0;   ///< Of a step.
  int64_t steps = 0;  ///< That were timed.
  int64_t rows = 0;   ///< In a step.
  int64_t batch_size = 0;
  int threads = 1;
  int64_t peak_resident_bytes = 0;
  int64_t arena_bytes = 0;
  int64_t variable_bytes = 0;
  int ranks = 1;
  int64_t collectives = 0;  ///< That each rank starts for a batch.
  int64_t collective_bytes = 0;
  /// Empty unless it was asked for. With a prediction, it is of the plan for those cores.
  std::vector<Kernel> profile;
  std::optional<CorePrediction> prediction;
};

/// Times the step that training takes, on random data. Every launched rank must call it.
BenchResult bench_model(const ModelSource& source, const BenchRequest& request = {},
                        const JobOptions& job = {});

}  // namespace dagweft
