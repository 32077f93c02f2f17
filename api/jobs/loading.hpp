#pragma once

#include <dagweft/api/jobs/job.hpp>
#include <dagweft/api/jobs/node_weights.hpp>
#include <dagweft/runtime/stored/load.hpp>

// The first steps that jobs share.

namespace dagweft {

/// With the overrides and the sizes applied. The model is not yet validated.
StoredModel open_requested(const ModelSource& source);

Session session_of(const JobOptions& job);

/// Calls `work` on all launched ranks together, each with its share of the host's cores.
void on_launched_ranks(const JobOptions& job, const std::function<void(const Session&)>& work);

struct StartingWeights {
  std::filesystem::path weights;  ///< Empty for initial weights.
  std::vector<std::string> fresh;
  NodeWeights of_nodes;

  /// What `weights` need not have.
  std::vector<std::string> left_out() const;
};

/// What `train.weights`, `fresh` and `weights_of` say. Nothing if they are at fault.
StartingWeights starting_weights(const Document& document);

/// A run's weights; empty for a model that has none.
ArraySource weights_if_any(const StoredModel& model);

/// The model as training here would make it, with a run's weights or else its initial ones.
LoadedModel load_for_training(StoredModel model, const Session& session, bool tune = false);

}  // namespace dagweft
