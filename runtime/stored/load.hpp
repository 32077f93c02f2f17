#pragma once

#include <dagweft/runtime/stored/stored_model.hpp>

namespace dagweft {

/// What a model computes on, and who is told about it.
struct Session {
  int threads = 0;  ///< 0 means one for each core.
  Listener listener;
  Ranks* ranks = &Ranks::alone();  ///< The processes that share its training.
};

/// The model's `train` section, with defaults filled in. Throws an Error if the model has a fault.
Object train_settings_of(const StoredModel& model);

/// The model on the fast backend, under its stored choices. It gets the weights of that file or
/// run, or its initial ones if the path is empty.
LoadedModel load_model(const StoredModel& model, const std::filesystem::path& weights,
                       const Session& session = {});

}  // namespace dagweft
