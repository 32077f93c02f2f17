#pragma once

#include <cstdint>
#include <vector>

namespace dagweft {

/// A run in which the threads took turns on one core, so that each was timed alone.
struct Rehearsal {
  /// What one thread does in one stage.
  struct Share {
    double seconds = 0;
    double serial_seconds = 0;  ///< Of those, in tasks that are not split among threads.
  };

  /// Memory that a pass goes over once. Only differences between addresses mean anything.
  struct Touch {
    uint64_t address = 0;
    int64_t bytes = 0;
    bool written = false;
  };

  struct Stage {
    std::vector<Share> shares;  ///< By thread.
    /// In order, for all threads together. It leaves out what stays in a core's own cache.
    std::vector<Touch> touches;
    int64_t barriers = 1;  ///< The one at its end, and any within its tasks.
  };

  std::vector<Stage> stages;
  std::vector<double> kernel_seconds;  ///< Summed over the threads, in the order of the report.
};

}  // namespace dagweft
