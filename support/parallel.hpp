#pragma once

#include <cstdint>
#include <functional>

namespace dagweft {

/// Runs `job(0)` to `job(count - 1)` on that many threads of the pool, or for 0 on the default
/// number; within other parallel work, on this thread. If jobs throw, the first of them in that
/// order is thrown again, so an error does not depend on timing.
void run_jobs(int64_t count, int threads, const std::function<void(int64_t)>& job);

}  // namespace dagweft
