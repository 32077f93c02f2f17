#pragma once

#include <dagweft/data/sources/open.hpp>
#include <dagweft/runtime/stored/load.hpp>
#include <dagweft/train/report/outcome.hpp>
#include <dagweft/train/run/run_folder.hpp>

// The one path of training, which both `train_run` and `Model::fit` take.

namespace dagweft {

/// A model to train, and the weights that it starts from.
class Trainee {
 public:
  virtual ~Trainee() = default;

  virtual StoredModel model() const = 0;
  /// What those weights know of data, as far as it still holds for the network.
  virtual Fitted inherited(const Network& network) const = 0;
  /// For the trials of tuning, which need values for constants that have no initial ones.
  virtual ArraySource weights_for_trials() const = 0;
  /// Gives the model its first weights. It is not called if training resumes from a checkpoint.
  virtual void start(LoadedModel& loaded, const Listener& listener) = 0;
  /// Called once, before the first step, with the model that is then trained in place.
  virtual void on_ready(const std::shared_ptr<LoadedModel>& /*loaded*/, const RunFacts& /*facts*/) {
  }
};

struct TrainingOptions {
  /// The run to write. Without one, training keeps its checkpoints in memory.
  std::filesystem::path folder;
  IfRunExists if_run_exists = IfRunExists::refuse;
  bool tune = false;
  // In place of the model's own splits.
  std::optional<DataSource> train;
  std::optional<DataSource> validation;
  /// Whether what the process holds already is exempt from `train.memory_limit`, as it is when the
  /// process is the user's own program.
  bool exempts_host_memory = false;
  FitCallbacks callbacks;
};

struct TrainingOutcome {
  FitResult result;
  RunOutcome report;  ///< Only rank 0 assesses the weights.
};

/// Throws an Error if both are asked for.
IfRunExists policy_for_training(bool resume, bool overwrite);

/// An existing run is touched only once the model, the data and the weights have all proved sound.
/// Every rank of the session must call it, and only rank 0 sees the folder.
TrainingOutcome train_model(Trainee& trainee, const TrainingOptions& options,
                            const Session& session);

}  // namespace dagweft
