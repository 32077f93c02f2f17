#pragma once

#include <dagweft/train/evaluator.hpp>
#include <dagweft/train/history.hpp>
#include <dagweft/train/prefix_cache.hpp>
#include <dagweft/train/probe.hpp>
#include <dagweft/train/stepper.hpp>

namespace dagweft {

/// The middle layer of training: it walks through the epochs of a dataset as `train` says, and can
/// be saved and restored between any two calls.
///
///     while (!trainer.is_finished()) {
///       trainer.is_at_end_of_epoch() ? trainer.close_epoch() : trainer.train_batch();
///     }
///
/// Among ranks, all must make each call that advances it, and `train_batch` right after an
/// agreement.
class Trainer {
 public:
  /// Compiles the steps. The model must outlive the trainer.
  Trainer(LoadedModel& loaded, const Dataset& train, std::optional<Dataset> validation = {});
  Trainer(const Trainer&) = delete;
  Trainer& operator=(const Trainer&) = delete;

  LoadedModel& loaded() const { return loaded_; }
  const Timetable& timetable() const { return timetable_; }
  const BatchPlan& plan() const { return plan_; }
  const History& history() const { return history_; }
  int threads() const { return threads_; }
  /// Trained on so far, in all epochs.
  int64_t batches() const { return batches_; }
  /// The update that the last of them belongs to.
  int64_t step() const { return timetable_.step_of(batches_); }
  int64_t batches_in_epoch() const;
  /// The mean over this epoch so far.
  double loss() const { return stepper_.meter().loss(); }
  /// What the user should know of the metrics and the batches.
  std::vector<std::string> remarks() const;

  bool is_at_end_of_epoch() const;
  bool is_finished() const;
  /// False if the loss was not finite; the weights are then spoilt until the next `restore`.
  bool train_batch();
  /// Validates and adds a record. False, with nothing changed, if it was stopped.
  bool close_epoch(const ShouldStop& should_stop = {});

  /// One for each closed epoch: `epoch`, `step`, `lr`, `loss`, the metrics, and `val_` of those.
  Records records() const;
  Object last_record() const;
  /// The epoch, from 1, whose weights early stopping keeps; 0 if none.
  int64_t best_epoch() const;
  /// The weights to use: the best epoch's under early stopping, and averaged if they are.
  ArraySource result() const;
  /// Gives the model those weights. The trainer must take no step afterwards.
  void keep_result();

  /// Moves the ranks' metrics to rank 0, whose `state` is then the whole of it.
  void pool_metrics() { stepper_.meter().pool(loaded_.ranks()); }
  /// Gives every rank the state of rank 0.
  void follow_leader();
  /// All that the coming steps depend on. Like `result`, valid until the next step.
  ArraySource state() const;
  void restore(const ArraySource& state);
  bool changes(const std::string& weight) const { return stepper_.changes(weight); }
  bool state_is_finite() const { return stepper_.state_is_finite(); }

  // These two look at the next batch, and change nothing.
  std::vector<std::string> describe_debugged_nodes();
  Diagnostic trace_next_batch();

 private:
  Trainer(LoadedModel& loaded, Dataset train, std::optional<Dataset> validation,
          const Network& network);

  void compile_steps();
  /// False if it was stopped.
  bool fill_validation_prefix(const ShouldStop& should_stop);
  void order_epoch(int64_t epoch);
  /// With the scalars of that one of `train.losses`.
  Batch next_batch(size_t loss = 0);
  /// The variable that holds its average, or else the weight itself.
  std::string current_result(const std::string& weight) const;
  bool result_is_stored(const std::string& weight) const;

  LoadedModel& loaded_;
  Dataset train_;
  std::optional<Dataset> validation_;
  NodePaths prefix_ends_;  ///< Of a frozen prefix whose results are kept; empty if none is.
  Stepper stepper_;
  Evaluator evaluator_;
  Batching batching_;
  BatchPlan plan_;
  Timetable timetable_;
  History history_;
  std::optional<PrefixCache> train_prefix_;
  std::optional<PrefixCache> validation_prefix_;
  int threads_ = 1;

  int64_t batches_ = 0;
  Arrays best_weights_;  ///< Only those that change.
  /// The record of an epoch that `max_steps` cut short. It stays out of the history, so that a run
  /// which is given more steps goes on as if it had never stopped.
  std::optional<Object> unfinished_record_;

  uint64_t augmentation_ = 0;
  int64_t ordered_epoch_ = -1;  ///< The epoch that the plan's order and `augmentation_` belong to.
  ProgramCache debugging_programs_;
};

}  // namespace dagweft
