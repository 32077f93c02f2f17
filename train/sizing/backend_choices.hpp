#pragma once

#include <dagweft/runtime/loaded_model.hpp>

namespace dagweft {

/// Choices that come from measuring this machine. A run stores them, since they affect rounding.
struct BackendChoices {
  Tuning tuning;
  int64_t memory_budget = 0;  ///< As `BackendOptions::memory_limit`.
  int64_t ranks = 1;          ///< Among which batches were shared when the choices were made.
};

/// The options with `train.precision` and the choices put in.
BackendOptions backend_options(BackendOptions options, const Object& train,
                               const BackendChoices& choices = {});

using MakeLoadedModel = std::function<LoadedModel(const BackendChoices& choices)>;

/// Times the training step under each candidate, which takes some seconds.
Tuning fastest_tuning(const MakeLoadedModel& make_instance);

/// What `train.memory_limit` leaves for the backend, or 0 if training fits as it is. `data_bytes`
/// of the process do not count. Throws an Error with the figure if it cannot fit.
int64_t memory_budget(const MakeLoadedModel& make_instance, const Tuning& tuning, const Json& limit,
                      int64_t data_bytes);

}  // namespace dagweft
