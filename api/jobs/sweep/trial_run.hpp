#pragma once

#include <dagweft/api/jobs/sweep/median_rule.hpp>
#include <dagweft/api/jobs/sweep/plan.hpp>

namespace dagweft {

/// A trial that has ended, with what the rule needs to judge later ones.
struct EndedTrial {
  Trial trial;
  LearningCurve curve;
};

Object to_json(const Trial& trial);
Json to_json(const EndedTrial& ended);
/// Throws an Error if it is damaged.
EndedTrial ended_trial_from(const Json& json);

struct TrialSetup {
  ModelSource source;  ///< With the trial's values.
  const PlannedTrial& planned;
  const std::string& metric;
  const MedianRule& rule;
};

/// Trains the trial in `request.folder`, or goes on with it. Nothing if `request` stopped it.
std::optional<EndedTrial> run_trial(const TrialSetup& setup, TrainRequest request,
                                    const Session& session);

}  // namespace dagweft
