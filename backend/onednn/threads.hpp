#pragma once

#include <cstdint>

namespace dagweft::onednn {

/// The whole cores that the control group's quota pays for.
int quota_cores();

/// `requested`, or for 0 the cores that affinity and a container's quota leave this process; never
/// more than OpenMP will grant.
int usable_threads(int requested);

/// The size of a core's private cache, which slices are cut to fit.
int64_t core_cache_bytes();

/// Moves this thread off that core if it may run on another, and leaves it free to go anywhere.
void leave_core(int core);

/// Sets OpenMP's thread count for a scope. A oneDNN primitive is bound to the count at its
/// creation, and computes garbage or hangs under any other.
class ThreadCount {
 public:
  explicit ThreadCount(int threads);
  ThreadCount(const ThreadCount&) = delete;
  ThreadCount& operator=(const ThreadCount&) = delete;
  ~ThreadCount();

 private:
  int previous_;
  bool was_dynamic_;
};

/// Denormals cost a hundred cycles each, and decaying moments are full of them. These two nest.
void flush_denormals();
void restore_denormals();

}  // namespace dagweft::onednn
