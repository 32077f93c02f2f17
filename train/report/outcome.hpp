#pragma once

#include <dagweft/train/fit.hpp>

namespace dagweft {

/// What a report needs to know of a run besides its model and its records.
struct RunOutcome {
  /// `training`, `completed`, `stopped_early`, `interrupted` or `failed`; empty if unknown.
  std::string state;
  int64_t best_epoch = 0;  ///< As `Trainer::best_epoch`.
  Json assessment;         ///< From `assess`.
  Object sections;         ///< By name, what further sections of the page show.
};

/// Without an assessment.
RunOutcome outcome_of(const FitResult& result);

void write_outcome(const std::filesystem::path& run, const RunOutcome& outcome);
/// An empty one if the run has none. Throws an Error if it is damaged, or from a later release.
RunOutcome read_outcome(const std::filesystem::path& run);

}  // namespace dagweft
