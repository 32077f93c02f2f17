#pragma once

#include <dagweft/train/trainer.hpp>

namespace dagweft {

/// Where a trainer's last good state is kept. Among ranks, only those of rank 0 are used.
class Checkpoints {
 public:
  virtual ~Checkpoints() = default;
  virtual void save(const Trainer& trainer) = 0;
  /// To the state that was last saved.
  virtual void restore(Trainer& trainer) = 0;
};

/// Any of these may be empty. Among ranks, only rank 0 gets notes and debugging lines, and all stop
/// when one asks to.
struct FitCallbacks {
  /// Before the first batch, and then some ten times a second.
  std::function<void(const Trainer& trainer)> on_progress;
  std::function<void(const Object& record)> on_epoch;
  Notify on_note;
  /// The statistics of `debug` nodes, at the first batch of each epoch.
  Notify on_debug;
  /// Asked before each batch, so it should be quick.
  ShouldStop should_stop;
};

enum class Ending { completed, stopped_early, interrupted };

struct FitResult {
  Ending ending = Ending::completed;
  int64_t step = 0;
  Records records;
  int64_t best_epoch = 0;  ///< As `Trainer::best_epoch`.
  double steps_per_second = 0;
};

/// The top layer of training: runs the trainer to its end, saving it first, every
/// `train.checkpoint_seconds`, and last.
///
/// Throws a NonFiniteError that names the step and the node if NaN or infinity appears. The trainer
/// and the checkpoints are then at the step before.
FitResult fit(Trainer& trainer, Checkpoints& checkpoints, const FitCallbacks& callbacks = {});
/// The same with checkpoints in memory, as for a model with no run, or a rank other than 0.
FitResult fit_in_memory(Trainer& trainer, const FitCallbacks& callbacks = {});

}  // namespace dagweft
