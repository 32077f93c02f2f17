#pragma once

#include <optional>

#include <dagweft/api/jobs/job.hpp>
#include <dagweft/support/json.hpp>

namespace dagweft {

struct Session;
struct StoredModel;

struct TrainingProgress {
  int64_t epoch = 0;  ///< The one under way, from 1.
  int64_t epochs = 0;
  int64_t batches_done = 0;  ///< In all epochs.
  int64_t batches = 0;
  int64_t batches_done_in_epoch = 0;
  int64_t batches_per_epoch = 0;
  int64_t rows_per_epoch = 0;
  std::optional<double> loss;  ///< The mean over this epoch so far.
  /// In a run with folds or a refit, the part that all this is of: from 1, and such as `fold2`.
  int64_t part = 0;
  std::string part_name;
};

struct TrainRequest {
  std::filesystem::path folder;
  bool resume = false;  ///< It excludes `overwrite`.
  bool overwrite = false;
  bool tune = false;
  /// A file or a run to start from. By default `train.weights`, or a run's own.
  std::filesystem::path weights;
  std::vector<std::string> fresh;  ///< Nodes that keep their initial weights all the same.

  /// Called before the first batch, and then some ten times a second.
  std::function<void(const TrainingProgress& progress)> on_progress;
  /// Of a run's parts, it follows the first. A later one's records, if any come, name their `part`.
  std::function<void(const Object& record)> on_epoch;
  Notify on_debug;
  std::function<bool()> should_stop;
};

struct TrainResult {
  bool was_interrupted = false;
  bool stopped_early = false;
  int64_t step = 0;
  int64_t epochs = 0;
  /// The record of the epoch whose weights the run keeps; empty if it was interrupted.
  /// With folds it is the mean of theirs, and with a refit that of the model before it.
  Object kept_record;
  int64_t folds = 0;
  bool is_refit = false;
};

/// What `train_run` would train. A run that is made of parts stands for the model that they were
/// trained from.
StoredModel open_for_training(const ModelSource& source, const TrainRequest& request);

/// Trains the model on its own data, into a run. Every launched rank must call it.
TrainResult train_run(const ModelSource& source, const TrainRequest& request,
                      const JobOptions& job);
/// On the session's ranks, whatever others have been launched.
TrainResult train_run(const ModelSource& source, const TrainRequest& request,
                      const Session& session);

}  // namespace dagweft
