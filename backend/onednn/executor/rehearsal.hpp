#pragma once

#include <dagweft/backend/onednn/executor/executor.hpp>
#include <dagweft/backend/rehearsal.hpp>

namespace dagweft::onednn {

/// Runs the step on the calling thread, a stage at a time and within each a share at a time. The
/// executor must be bound, and its setup up to date.
Rehearsal rehearse(Executor& executor, const Feed& feed);

}  // namespace dagweft::onednn
