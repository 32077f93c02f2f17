#include <dagweft/backend/onednn/threads.hpp>

#include <omp.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <limits>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace dagweft::onednn {
namespace {

[[maybe_unused]] thread_local int flush_depth = 0;
[[maybe_unused]] thread_local unsigned saved_float_mode = 0;

}  // namespace

int quota_cores() {
  int64_t quota = 0;
  int64_t period = 0;
  if (!(std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period)) {
    std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_quota_us") >> quota;
    std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::numeric_limits<int>::max();
  return static_cast<int>(std::max<int64_t>(quota / period, 1));
}

int usable_threads(int requested) {
  if (omp_in_parallel()) return 1;
  const int wanted = requested > 0 ? requested : std::min(omp_get_max_threads(), quota_cores());
  return std::min(wanted, omp_get_thread_limit());
}

int64_t core_cache_bytes() {
  static const int64_t reported = sysconf(_SC_LEVEL2_CACHE_SIZE);
  return std::clamp<int64_t>(reported, 512 << 10, 2 << 20);
}

void leave_core(int core) {
  cpu_set_t allowed;
  if (sched_getcpu() != core || sched_getaffinity(0, sizeof(allowed), &allowed) != 0) return;
  cpu_set_t others = allowed;
  CPU_CLR(core, &others);
  if (sched_setaffinity(0, sizeof(others), &others) == 0)
    sched_setaffinity(0, sizeof(allowed), &allowed);
}

ThreadCount::ThreadCount(int threads)
    : previous_(omp_get_max_threads()), was_dynamic_(omp_get_dynamic() != 0) {
  omp_set_dynamic(0);
  omp_set_num_threads(threads);
}

ThreadCount::~ThreadCount() {
  omp_set_num_threads(previous_);
  omp_set_dynamic(was_dynamic_);
}

void flush_denormals() {
#if defined(__x86_64__)
  constexpr unsigned flush_results_and_operands = 0x8040;
  if (flush_depth++ > 0) return;
  saved_float_mode = _mm_getcsr();
  _mm_setcsr(saved_float_mode | flush_results_and_operands);
#endif
}

void restore_denormals() {
#if defined(__x86_64__)
  if (flush_depth == 1) _mm_setcsr(saved_float_mode);
  flush_depth = std::max(flush_depth - 1, 0);
#endif
}

}  // namespace dagweft::onednn
