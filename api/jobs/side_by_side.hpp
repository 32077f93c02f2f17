#pragma once

#include <cstdint>
#include <functional>

namespace dagweft {

/// What one of several jobs that run at once is told.
struct JobLane {
  bool is_callers = true;  ///< Only a job on the caller's thread may call the user's code.
  /// True once the caller wants to stop, or another job has failed.
  std::function<bool()> should_stop;
};

/// Runs the jobs from `first` up to `end` on that many threads, the first on this one. Only this
/// thread calls `should_stop`, which may be empty. Throws the earliest job's error, if any fail.
void run_side_by_side(int64_t first, int64_t end, int lanes,
                      const std::function<bool()>& should_stop,
                      const std::function<void(int64_t job, const JobLane& lane)>& work);

}  // namespace dagweft
