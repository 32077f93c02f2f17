#pragma once

#include <dagweft/ir/model/part_footprint.hpp>
#include <dagweft/train/stepper.hpp>

// What a model takes, in arithmetic and in memory.

namespace dagweft {

struct TrainingFootprint {
  double step_flops = 0;
  int64_t variable_bytes = 0;     ///< Weights, and the optimizer's state.
  int64_t best_weight_bytes = 0;  ///< The copy that early stopping keeps.
  int64_t arena_bytes = 0;        ///< Activations, gradients and scratch space.
  int64_t program_bytes = 0;      ///< This process, with the step's code.
  int threads = 1;

  int64_t bytes() const { return variable_bytes + best_weight_bytes + arena_bytes + program_bytes; }
};

struct Footprint {
  std::vector<PartFootprint> parts;  ///< For each of the network's.
  int64_t parameters = 0;
  int64_t trainable_parameters = 0;
  double flops = 0;
  std::optional<TrainingFootprint> training;  ///< If the model has a loss.
};

// These compile the training step, but touch none of its memory.
Footprint measure_footprint(LoadedModel& loaded);
TrainingFootprint training_footprint(LoadedModel& loaded);

/// Forward, backward and update, over all the batches of a step.
double step_flops(const LoadedModel& loaded, Stepper& stepper);
double total_flops(const Graph& graph);

}  // namespace dagweft
