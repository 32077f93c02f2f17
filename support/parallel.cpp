#include <dagweft/support/parallel.hpp>

#include <algorithm>
#include <atomic>
#include <exception>
#include <vector>

#include <dagweft/support/cores.hpp>
#include <dagweft/support/thread_pool.hpp>

namespace dagweft {
namespace {

int threads_for_jobs(int64_t count, int requested) {
  if (count <= 1 || ThreadPool::is_in_parallel()) return 1;
  return static_cast<int>(
      std::min<int64_t>(requested > 0 ? requested : default_job_threads(), count));
}

}  // namespace

void run_jobs(int64_t count, int threads, const std::function<void(int64_t)>& job) {
  std::vector<std::exception_ptr> failures(count);
  std::atomic<int64_t> next = 0;
  const auto work = [&](Teammate& /*self*/) {
    for (int64_t index = next++; index < count; index = next++) {
      try {
        job(index);
      } catch (...) {
        failures[index] = std::current_exception();
        next = count;
      }
    }
  };
  ThreadPool::shared().run(threads_for_jobs(count, threads), work);
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace dagweft
