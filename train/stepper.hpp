#pragma once

#include <dagweft/runtime/program_cache.hpp>
#include <dagweft/train/metrics/meter.hpp>

namespace dagweft {

/// The lowest layer of training: one step on a batch of the caller's choice.
class Stepper {
 public:
  /// Starts the optimizer afresh. Throws an Error if the model's `train` section has a fault.
  explicit Stepper(LoadedModel& loaded) : Stepper(loaded, loaded.fitted().ragged) {}
  /// For data in which those dimensions differ from sample to sample.
  Stepper(LoadedModel& loaded, DimensionNames ragged, NodePaths fed = {});

  /// How many steps a batch takes: one for each of `train.losses`, or else one. Below, `loss` says
  /// which of them is meant. The first also feeds the meter, and moves the running statistics.
  size_t loss_count() const { return objectives_.size(); }

  /// The whole step, with the outputs that the meter reads. Under `train.accumulate`, only a step
  /// that `updates` changes the weights. Named dimensions that `sizes` lacks are as they were
  /// fitted.
  Graph graph(int64_t rows, bool updates = true, const DimensionSizes& sizes = {}, size_t loss = 0);
  /// This rank's part of that, compiled at its first use.
  Program& program(int64_t rows, bool updates = true, const DimensionSizes& sizes = {},
                   size_t loss = 0);
  Program& program(const Batch& batch, bool updates, size_t loss = 0);
  /// Keeps that many programs of each loss at once.
  void reserve(size_t programs) { programs_.reserve(programs * loss_count()); }

  /// Takes this rank's share of the batch, and counts it into the meter. False if the loss was not
  /// finite.
  bool step(const Batch& batch, bool updates = true, size_t loss = 0);

  /// Whether a step that is compiled so far changes it.
  bool changes(const std::string& variable) const { return changed_variables_.contains(variable); }
  /// Whether all that the steps change is still finite, on every rank. It reads all of that.
  bool state_is_finite() const;
  Meter& meter() { return meter_; }
  const Meter& meter() const { return meter_; }

 private:
  LoadedModel& loaded_;
  std::vector<Object> objectives_;
  Meter meter_;
  NodePaths fed_;  ///< The nodes whose results come with the data.
  ProgramCache programs_;
  std::set<std::string> changed_variables_;
};

std::set<std::string> variables_changed_by(const Graph& step);

}  // namespace dagweft
