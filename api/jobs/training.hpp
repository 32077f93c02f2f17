#pragma once

#include <dagweft/api/jobs/loading.hpp>
#include <dagweft/data/sources/open.hpp>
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

  // For a run that is made of parts.
  /// The files that it starts from, if any.
  virtual StartingWeights starting() const { return {}; }
  /// What the part of that name starts from. If the weights are of such a run too, it is their own
  /// part, which has not been trained on the rows that this one holds out.
  virtual std::unique_ptr<Trainee> for_part(const std::string& name) const = 0;
  /// Called last, in place of `on_ready`. The model is the mean of that many copies of its own.
  virtual void on_assembled(const StoredModel& /*whole*/, const ArraySource& /*weights*/,
                            int64_t /*copies*/) {}
};

/// How one part of a run is trained.
struct PartOptions {
  const Splits* splits = nullptr;  ///< Its data, if that is open already.
  bool publishes = true;           ///< Whether it writes a report and a TensorBoard file.
  bool assesses = true;            ///< Whether anything is worked out from its held-out rows.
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
  /// Called before the callbacks of each part that has any, with its number from 1.
  std::function<void(int64_t part, const std::string& name)> on_part;
  std::optional<PartOptions> part;
};

struct TrainingOutcome {
  FitResult result;
  RunOutcome report;  ///< Only rank 0 assesses the weights.
  RunFacts facts;
  std::shared_ptr<LoadedModel> loaded;  ///< Null for a run that is made of parts.
  /// Of the epoch whose weights were kept; empty if training was interrupted.
  Object kept_record;
  int64_t folds = 0;
  bool is_refit = false;
};

/// Throws an Error for every fault that can be found without data.
Network checked_for_training(const Document& document, const Listener& listener);

/// What rank 0 has.
Fitted leaders_fitted(Ranks& ranks, const Fitted& own);

/// Throws an Error if both are asked for.
IfRunExists policy_for_training(bool resume, bool overwrite);

/// An existing run is touched only once the model, the data and the weights have all proved sound.
/// Every rank of the session must call it, and only rank 0 sees the folder.
TrainingOutcome train_model(Trainee& trainee, const TrainingOptions& options,
                            const Session& session);

}  // namespace dagweft
