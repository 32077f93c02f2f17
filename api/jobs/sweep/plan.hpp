#pragma once

#include <dagweft/api/jobs/sweep.hpp>
#include <dagweft/api/jobs/sweep/search_space.hpp>
#include <dagweft/runtime/stored/load.hpp>

namespace dagweft {

struct PlannedTrial {
  SearchSpace::Point values;  ///< Empty for the model as written.
  Object train;               ///< Its checked settings.
  std::string fault;          ///< Why it cannot be trained; empty if it can.
};

struct SweepPlan {
  StoredModel model;
  std::vector<PlannedTrial> trials;
  std::string metric;
  /// What every trial needs besides its values, so that its epochs have that figure.
  std::vector<std::string> overrides;
  std::string data_fingerprint;
  bool has_test_split = false;
};

/// Checks the model, its data and every trial, and trains nothing. Throws an Error if no value
/// gives a sound model, as with a misspelt path, or if the trials cannot be compared fairly.
/// `count` is as `SweepRequest::trials`.
SweepPlan plan_sweep(const ModelSource& source, const SearchSpace& space, int64_t count,
                     const std::string& metric, const Session& session);

}  // namespace dagweft
