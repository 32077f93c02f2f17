#include <dagweft/backend/onednn/executor/threads.hpp>

#include <omp.h>

#include <algorithm>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

#include <dagweft/support/cores.hpp>

namespace dagweft::onednn {

int usable_threads(int requested) {
  if (requested > 0) return requested;
  return omp_in_parallel() ? 1 : default_threads();
}

int running_threads(int lanes) {
  const auto cores = static_cast<int>(allowed_cores().count());
  return std::min({lanes, cores > 0 ? cores : lanes, quota_cores()});
}

SerialOneDnn::SerialOneDnn() : callers_threads_(omp_get_max_threads()) { omp_set_num_threads(1); }

SerialOneDnn::~SerialOneDnn() { omp_set_num_threads(callers_threads_); }

#if defined(__x86_64__)

KernelFloatMode::KernelFloatMode() : callers_mode_(_mm_getcsr()) {
  constexpr unsigned denormal_operands_are_zero = 0x40;
  _mm_setcsr(_MM_ROUND_NEAREST | _MM_MASK_MASK | _MM_FLUSH_ZERO_ON | denormal_operands_are_zero);
}

KernelFloatMode::~KernelFloatMode() { _mm_setcsr(callers_mode_); }

#else

KernelFloatMode::KernelFloatMode() {
  std::fegetenv(&callers_mode_);
  std::fesetenv(FE_DFL_ENV);
}

KernelFloatMode::~KernelFloatMode() { std::fesetenv(&callers_mode_); }

#endif

}  // namespace dagweft::onednn
