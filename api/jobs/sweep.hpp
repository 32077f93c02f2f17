#pragma once

#include <dagweft/api/jobs/train.hpp>

namespace dagweft {

struct Trial {
  enum class State { completed, stopped, failed };

  std::string name;  ///< Of its run in the sweep's folder, such as `trial-03`.
  /// Of each varied path, as it would be typed. Empty for the model as written.
  std::vector<std::string> values;
  State state = State::failed;
  /// The sweep's figure for the weights that its run keeps. If it was stopped, its best so far.
  std::optional<double> score;
  int64_t epochs = 0;
  std::string failure;
};

std::string_view to_string(Trial::State state);

struct SweepRequest {
  std::filesystem::path folder;
  /// Each is `PATH=A,B,C`, `PATH=LOW:HIGH` or `PATH=log:LOW:HIGH`.
  std::vector<std::string> vary;
  int trials = 0;  ///< 0 means the whole of a small grid, or else 20.
  uint64_t seed = 0;
  std::string metric;  ///< By default what training monitors, if that compares the trials fairly.
  bool prunes = true;
  bool resume = false;  ///< It excludes `overwrite`.
  bool overwrite = false;

  /// Of this rank's trials. `part_name` starts with the trial's name.
  std::function<void(const TrainingProgress& progress)> on_progress;
  /// `assignments` are its values as `PATH=VALUE`.
  std::function<void(const Trial& trial, const std::string& metric,
                     const std::vector<std::string>& assignments)>
      on_trial;
  std::function<bool()> should_stop;
};

struct SweepResult {
  bool was_interrupted = false;
  std::string metric;  ///< Such as `val_loss`.
  std::vector<std::string> paths;
  /// The best first: those that were completed, then the stopped ones, then those that failed.
  std::vector<Trial> trials;
  std::vector<std::string> best_assignments;
  std::filesystem::path best;
  std::filesystem::path page;
  bool has_test_split = false;
};

/// Trains the model under several settings, and keeps the best as a run. Every launched rank must
/// call it, and trains trials of its own.
SweepResult sweep_model(const ModelSource& source, const SweepRequest& request,
                        const JobOptions& job);

}  // namespace dagweft
