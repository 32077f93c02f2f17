#pragma once

#include <optional>

#include <dagweft/backend/rehearsal.hpp>
#include <dagweft/train/stepper.hpp>

namespace dagweft {

/// The very step that training takes, or the prediction of a batch, compiled and fed with random
/// data. It overwrites the model's weights.
class RepeatedStep {
 public:
  RepeatedStep(LoadedModel& loaded, bool inference);
  ~RepeatedStep();

  void run();
  /// It has the stages of every batch of the step, and the kernels of the last.
  Rehearsal rehearse();
  /// Of the last batch, which updates the weights. With runs, its kernels have times.
  ProgramReport report(int64_t profiled_runs = 0);

  int64_t rows() const { return loaded_.batch_size() * batches_; }
  double flops();
  Traffic traffic();

 private:
  class FedProgram;

  template <class Run>
  void for_each_batch(Run run);

  LoadedModel& loaded_;
  int64_t batches_;  ///< Under `train.accumulate`, a step is several.
  Arrays inputs_;
  StepScalars scalars_;
  std::optional<Stepper> stepper_;       ///< For training.
  std::unique_ptr<Program> prediction_;  ///< For inference.
  // These have a program for each loss.
  std::vector<std::unique_ptr<FedProgram>> gather_;  ///< Run on all batches but the last.
  std::vector<std::unique_ptr<FedProgram>> last_;
};

}  // namespace dagweft
