#pragma once

#include <cfenv>

// What a thread must set before it makes or runs kernels.

namespace dagweft::onednn {

/// `requested`, or for 0 the default number. Within the caller's own OpenMP region, that is 1.
int usable_threads(int requested);
/// The threads that run a plan of that many lanes. More than there are cores would only take turns.
int running_threads(int lanes);

/// Restricts oneDNN to the calling thread within a scope. It would otherwise plan each primitive
/// for all of OpenMP's threads, and such a primitive computes garbage or hangs if OpenMP later
/// grants fewer.
class SerialOneDnn {
 public:
  SerialOneDnn();
  SerialOneDnn(const SerialOneDnn&) = delete;
  SerialOneDnn& operator=(const SerialOneDnn&) = delete;
  ~SerialOneDnn();

 private:
  int callers_threads_;
};

/// Sets the floating-point mode of kernels within a scope, whatever the caller's is: round to
/// nearest, no traps, and denormals flushed to 0. A denormal costs a hundred cycles on x86, and an
/// optimizer's decaying moments hold many. No kernel needs the flushing to be correct.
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
