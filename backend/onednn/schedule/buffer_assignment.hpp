#pragma once

#include <vector>

#include <dagweft/backend/onednn/schedule/schedule.hpp>

namespace dagweft::onednn {

/// Where a buffer lives. The more local its uses are, the less of it is allocated at once.
enum class Scope {
  external,    ///< A variable or a constant.
  kept,        ///< Made by the setup, and read by every run.
  global,      ///< Whole, in the arena.
  per_thread,  ///< Each lane has only the rows of its present round, in its part of the arena.
  slice,       ///< Each thread has only the slice that it is working on, in its own lane's part.
};

struct BufferAssignment {
  Scope scope = Scope::global;
  int64_t offset = 0;
  int64_t bytes = 0;
  size_t last_task = 0;  ///< For a slice's buffer.
  size_t last_stage = 0;
};

/// The arena holds the shared buffers, and then a part for each lane.
struct Memory {
  std::vector<BufferAssignment> buffers;
  std::vector<int64_t> scratch;  ///< Each task's offset in a thread's part.
  int64_t kept_bytes = 0;
  int64_t shared_bytes = 0;
  int64_t thread_bytes = 0;
  int64_t lower_bound = 0;  ///< Of the arena, given the lifetimes.
  /// Without reuse, a guard follows each buffer. These are their offsets in the arena.
  std::vector<int64_t> guards;
};

Memory plan_memory(const Plan& plan, const Schedule& schedule,
                   const std::vector<int64_t>& scratch_bytes, bool reuse);

/// From one thread's copy of a partial result to the next.
int64_t copy_spacing(const Buffer& buffer);

}  // namespace dagweft::onednn
