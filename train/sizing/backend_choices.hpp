#pragma once

#include <dagweft/runtime/stored/load.hpp>

// Each of these changes the model's `facts.choices`, by measuring this machine.

namespace dagweft {

/// Times the training step under each candidate tuning, which takes some seconds, and keeps the
/// fastest. Each trial starts from those of the `weights` that fit.
void choose_tuning(StoredModel& model, const ArraySource& weights, const Session& session);

/// Finds what `train.memory_limit` leaves for the backend on each of the session's ranks.
/// `exempt_bytes` of the process, such as its data, do not count towards the limit. Throws an Error
/// with the figure if training cannot fit.
void choose_memory_budget(StoredModel& model, const Session& session, int64_t exempt_bytes = 0);

}  // namespace dagweft
