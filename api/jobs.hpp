#pragma once

#include <dagweft/data/open.hpp>
#include <dagweft/train/run/run_folder.hpp>

// Whole jobs, from files to files.

namespace dagweft {

struct JobOptions {
  BackendOptions backend;
  bool tune = false;  ///< Whether training first times the backend's candidates.
  Notify on_note;
  Warn on_warning;
  Ranks* ranks = &Ranks::alone();  ///< That share the training.
};

struct TrainingOptions {
  std::filesystem::path folder;
  IfRunExists if_run_exists = IfRunExists::refuse;
  /// A file or a run to start from. By default, the model's own weights if it is a run.
  std::filesystem::path weights;
  std::vector<std::string> fresh;  ///< What keeps its initial values all the same.
};

/// Trains the model on its data, into a run. An existing run is touched only once the model, the
/// data and the weights have all proved sound. Among ranks, only rank 0 sees the folder.
FitResult train_run(const StoredModel& given, const TrainingOptions& training,
                    const JobOptions& job, FitCallbacks callbacks);

/// The model on the fast backend, with the weights of that file or run if there is one.
LoadedModel load_model(const StoredModel& model, const std::filesystem::path& weights,
                       const JobOptions& job);

/// Settles the model's `facts.choices` for training here: tuned if the job asks, and within
/// `train.memory_limit`. `data_bytes` is what the process holds of data.
void choose_for_training(StoredModel& model, const JobOptions& job, int64_t data_bytes = 0);

struct Evaluation {
  std::string split;  ///< `test` or `validation`; empty for a source of the caller's.
  int64_t rows = 0;
  Object figures;
};

/// On the source, else on the run's test split, else on its validation split.
Evaluation evaluate_run(const StoredModel& run, const std::optional<DataSource>& source,
                        const JobOptions& job);

}  // namespace dagweft
