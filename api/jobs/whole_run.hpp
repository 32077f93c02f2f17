#pragma once

#include <future>

#include <dagweft/api/jobs/training.hpp>
#include <dagweft/train/run/parts.hpp>

namespace dagweft {

/// Throws an Error if the folder holds a run that cannot go on as one whose first part has that
/// name, or if replacing it would destroy the weights that the parts start from.
void require_room_for_parts(const TrainingOptions& options, const StartingWeights& start,
                            const std::string& first_part);

/// The run that parts are trained for. It refers to the splits and the session.
class WholeRun {
 public:
  /// Locks the folder. Without one, nothing is written. `document` is the model that will predict,
  /// and `splits` are those of the parts that hold rows out.
  WholeRun(const std::filesystem::path& folder, IfRunExists policy, Document document,
           const std::vector<Splits>& splits, const Session& session);

  /// Empty if nothing is written.
  std::filesystem::path folder_of(const std::string& part) const;

  /// Removes the results that the folder held, and records what it is now a run of. The
  /// facts are those of a part that is ready to train.
  void begin(const StoredModel& given, const StartingWeights& start, RunParts record,
             const RunFacts& facts);
  /// Puts the run together, and hands it to the trainee.
  TrainingOutcome finish(const std::vector<TrainingOutcome>& parts,
                         const std::optional<TrainingOutcome>& refit, Trainee& trainee);

 private:
  /// Calibrates on the out-of-fold rows together, and works out what the report shows of them.
  void judge_folds(const std::vector<TrainingOutcome>& parts, TrainingOutcome& whole) const;
  void publish(const TrainingOutcome& outcome);

  std::optional<RunFolder> run_;
  IfRunExists policy_;
  Document document_;
  Network network_;
  const std::vector<Splits>& splits_;
  const Session& session_;
  Paths sources_;
  Object description_;                ///< Of the model as it was given, for the report.
  std::future<std::string> picture_;  ///< Laid out beside the training.
};

}  // namespace dagweft
