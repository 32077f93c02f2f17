#pragma once

#include <cfenv>

// What a thread must set before it makes or runs kernels.

namespace dagweft::onednn {

/// `requested`, or for 0 the default number. Within the caller's own OpenMP region, that is 1.
int usable_threads(int requested);

/// Holds oneDNN to the calling thread for a scope. It would otherwise plan a primitive for all of
/// OpenMP's threads, and that computes garbage or hangs if OpenMP later grants fewer.
class SerialOneDnn {
 public:
  SerialOneDnn();
  SerialOneDnn(const SerialOneDnn&) = delete;
  SerialOneDnn& operator=(const SerialOneDnn&) = delete;
  ~SerialOneDnn();

 private:
  int callers_threads_;
};

/// Gives kernels the same arithmetic whatever the caller has set, for a scope: rounding to the
/// nearest, no traps, and denormals as 0. Denormals cost a hundred cycles each on x86, and decaying
/// moments are full of them. No kernel relies on their being flushed.
class KernelFloatMode {
 public:
  KernelFloatMode();
  KernelFloatMode(const KernelFloatMode&) = delete;
  KernelFloatMode& operator=(const KernelFloatMode&) = delete;
  ~KernelFloatMode();

 private:
#if defined(__x86_64__)
  unsigned callers_mode_;
#else
  std::fenv_t callers_mode_;
#endif
};

}  // namespace dagweft::onednn
