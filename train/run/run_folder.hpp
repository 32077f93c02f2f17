#pragma once

#include <dagweft/runtime/stored/stored_model.hpp>
#include <dagweft/train/fit.hpp>
#include <dagweft/train/run/checkpoint.hpp>
#include <dagweft/train/run/folder_lock.hpp>
#include <dagweft/train/run/identity.hpp>

namespace dagweft {

/// What to do if the folder holds a run already.
enum class IfRunExists { refuse, resume, overwrite };

/// Throws an Error if training there would replace what it was not told to.
void require_room_for_run(const std::filesystem::path& folder, IfRunExists policy);

/// A run that is being trained. No other process can write it while this lasts.
///
/// The checkpoint is written first, and the weights and the metrics follow from it. After a kill at
/// any moment, resuming makes them consistent again.
class RunFolder : public Checkpoints {
 public:
  /// Makes the folder and locks it, but changes no file yet.
  RunFolder(const std::filesystem::path& folder, IfRunExists policy, Json identity = {});

  /// All writing must go through this path, which follows the folder if it is renamed.
  const std::filesystem::path& path() const { return folder_; }
  bool is_locked() const { return lock_.is_held(); }

  /// Restores the trainer from the newest sound checkpoint. False if the run never got to one.
  bool resume(Trainer& trainer, const Warn& warn, const AreEquivalent& are_equivalent = {});
  /// Removes an earlier run's results, and no other file.
  void clear();
  /// Likewise, but leaves the runs that it is made of.
  void clear_results();
  /// Returns the model as it was stored.
  Json describe(Json model, const RunFacts& facts);
  /// Makes it a run that was not trained here.
  void replace_by(const Json& model, const RunFacts& facts, const ArraySource& weights);

  void save(const Trainer& trainer) override;
  void restore(Trainer& trainer) override;
  void append_record(const Object& record);

 private:
  std::optional<Checkpoint> newest_checkpoint(const Warn& warn) const;
  void write_next_checkpoint(const Trainer& trainer);

  FolderLock lock_;
  std::filesystem::path folder_;
  Json identity_;
  /// The batches and the epochs in the newest checkpoint.
  std::optional<std::pair<int64_t, size_t>> saved_position_;
  /// The count of records in the metrics file; empty if that may differ from the trainer's.
  std::optional<size_t> records_written_;
  bool has_started_ = false;
};

}  // namespace dagweft
