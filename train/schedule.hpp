#pragma once

#include <optional>

#include <dagweft/support/json.hpp>

namespace dagweft {

/// How an epoch's batches fall into updates, and how many of them the run has.
class Timetable {
 public:
  Timetable(const Object& train, int64_t rows, int64_t batches_per_epoch);

  int64_t rows() const { return rows_; }
  int64_t batches_per_epoch() const { return batches_per_epoch_; }
  int64_t steps_per_epoch() const { return steps_per_epoch_; }
  int64_t steps() const { return steps_; }
  int64_t batches() const;
  /// The last may be cut short by `max_steps`.
  int64_t epochs() const;

  /// Takes a batch's place in its epoch, from 0.
  bool updates_at(int64_t batch) const;

  /// The update, from 1, that a batch of the run, from 1, belongs to.
  int64_t step_of(int64_t batch) const;

 private:
  int64_t rows_;
  int64_t accumulate_;
  int64_t batches_per_epoch_;
  int64_t steps_per_epoch_;
  int64_t steps_;
};

/// What changes from step to step: the learning rate, the momentum, and the step's share in
/// averaged weights.
class Schedule {
 public:
  Schedule(const Object& train, const Timetable& timetable);

  /// Steps count from 1.
  double learning_rate(int64_t step) const;
  /// Only `one_cycle` has one.
  double momentum(int64_t step) const;
  double average_share(int64_t step) const;
  /// Tells `plateau` of an epoch's monitored figure, negated if higher is better.
  void observe(double cost);

 private:
  enum class Curve { stairs, cosine, linear, one_cycle, plateau };

  double scheduled_rate(int64_t step) const;
  /// From `first` to `peak`, and on to `last`.
  double cycled(int64_t step, double first, double peak, double last) const;

  Object settings_;
  Curve curve_ = Curve::stairs;
  double rate_;
  double warmup_steps_;
  // The curve's settings, copied out of the JSON so that a step need not search it.
  int64_t stair_steps_ = 1;
  double gamma_ = 1;
  double first_rate_ = 0;
  double last_rate_ = 0;
  double peak_step_ = 0;
  double last_step_;
  double base_momentum_ = 0;
  double max_momentum_ = 0;

  double average_decay_ = 1;
  int64_t steps_before_average_ = 0;

  std::optional<double> best_cost_;
  int64_t bad_epochs_ = 0;
  int64_t cooldown_ = 0;
};

}  // namespace dagweft
