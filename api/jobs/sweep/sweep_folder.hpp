#pragma once

#include <dagweft/api/jobs/sweep/trial_run.hpp>
#include <dagweft/train/run/folder_lock.hpp>

namespace dagweft {

namespace sweep_files {
inline constexpr const char* record = "sweep.json";
inline constexpr const char* best = "best";
inline constexpr const char* page = "report.html";
/// In a trial's run. It is written last, so a trial that has none goes on from its checkpoint.
inline constexpr const char* trial = "trial.json";
}  // namespace sweep_files

/// Of the trial at that index, from 0.
std::string trial_name(size_t index);

/// What `sweep.json` holds.
struct SweepRecord {
  /// All that decides the results, by the words that a message has for it.
  Object identity;
  Json::List values;  ///< Of each trial.
  /// The trials that are never stopped, and are the measure for the next ones.
  int64_t first_round = 0;
  std::string best;  ///< The trial that the folder `best` is of; empty before the end.
  Json::List ranking;
};

/// Nothing if the folder holds no sweep.
std::optional<SweepRecord> read_sweep(const std::filesystem::path& folder);

/// Throws an Error if a sweep there would replace what it was not told to.
void require_room_for_sweep(const SweepRequest& request);

/// The folder of a sweep, which no other process can write while this lasts.
class SweepFolder {
 public:
  /// Goes on with the sweep that is there, replaces it, or begins one. Throws an Error before it
  /// changes anything if that sweep is another, or if one of the `inputs` would be lost.
  SweepFolder(const SweepRequest& request, SweepRecord record, const Paths& inputs);

  const SweepRecord& record() const { return record_; }
  /// Records the ranking, best first, and removes `best` if it is another trial's.
  void conclude(const std::vector<Trial>& ranking);
  /// Makes `best` a copy of the best trial's run, unless it is there already.
  void copy_best() const;

 private:
  void write() const;

  std::filesystem::path folder_;
  FolderLock lock_;
  SweepRecord record_;
};

}  // namespace dagweft
