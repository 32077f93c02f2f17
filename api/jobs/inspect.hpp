#pragma once

#include <optional>

#include <dagweft/api/jobs/job.hpp>
#include <dagweft/ir/types.hpp>

namespace dagweft {

struct CheckResult {
  /// What a node needs of the named dimensions, such as `time >= 3`.
  struct SizeConstraint {
    std::string condition;
    std::string node;
  };

  /// Every fault and warning, that of a file which cannot be read included.
  Diagnostics diagnostics;
  std::vector<SizeConstraint> constraints;
};

/// Reads no data.
CheckResult check_source(const ModelSource& source);

struct ModelSummary {
  struct Layer {
    std::string path;
    std::string op;
    int depth = 0;                     ///< How many blocks and repeats hold it.
    std::optional<TensorType> output;  ///< Its first.
    int64_t parameters = 0;
    double flops = 0;  ///< Forward, for a batch.
    bool frozen = false;
  };

  struct Training {
    double step_flops = 0;
    int threads = 1;
    int64_t variable_bytes = 0;  ///< Weights, the optimizer's state, and early stopping's copy.
    int64_t arena_bytes = 0;     ///< Activations, gradients and scratch space.
    int64_t program_bytes = 0;   ///< This process, with the step's code.

    int64_t bytes() const { return variable_bytes + arena_bytes + program_bytes; }
  };

  std::string name;
  int64_t batch_size = 0;
  int64_t parameters = 0;
  int64_t trainable_parameters = 0;
  double flops = 0;  ///< Forward, for a batch.
  std::vector<Layer> layers;
  std::vector<std::pair<std::string, Sizes>> weights;
  std::optional<Training> training;  ///< If the model has a loss.
};

/// It compiles the training step, but touches none of its memory. `depth` is how many levels of
/// blocks and repeats to list the layers of.
ModelSummary summarize(const ModelSource& source, int depth, const JobOptions& job);

}  // namespace dagweft
