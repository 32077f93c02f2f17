#include <dagweft/backend/onednn/crew.hpp>

#include <hwy/cache_control.h>
#include <sched.h>

#include <limits>

#include <dagweft/backend/onednn/threads.hpp>

namespace dagweft::onednn {
namespace {

/// Whether the condition came to hold within that many turns.
template <class Condition>
bool poll(Condition holds, int64_t turns = std::numeric_limits<int64_t>::max()) {
  constexpr int spins_before_yielding = 200;
  for (int64_t turn = 0; turn < turns; ++turn) {
    if (holds()) return true;
    if (turn < spins_before_yielding) {
      hwy::Pause();
    } else {
      std::this_thread::yield();
    }
  }
  return false;
}

}  // namespace

void Barrier::wait(int threads) {
  const uint32_t generation = generation_.load(std::memory_order_relaxed);
  if (arrived_.fetch_add(1, std::memory_order_acq_rel) + 1 == threads) {
    arrived_.store(0, std::memory_order_relaxed);
    generation_.store(generation + 1, std::memory_order_release);
    return;
  }
  poll([&] { return generation_.load(std::memory_order_acquire) != generation; });
}

Crew::~Crew() {
  announce({});
  for (std::thread& thread : threads_) thread.join();
}

void Crew::announce(const Job& job) {
  job_ = job;
  busy_.store(threads_.size(), std::memory_order_relaxed);
  ++jobs_;
  jobs_.notify_all();
}

void Crew::dispatch(const Job& job) {
  while (std::ssize(threads_) + 1 < job.members) {
    threads_.emplace_back([this, member = static_cast<int>(threads_.size()) + 1,
                           seen = jobs_.load(), core = sched_getcpu()] {
      // A thread may start on its maker's core, and while both yield, stay there for 50 ms.
      leave_core(core);
      serve(member, seen);
    });
  }
  announce(job);
  job.call(job.work, 0);
  poll([&] { return busy_.load(std::memory_order_acquire) == 0; });
}

void Crew::serve(int member, uint32_t seen) {
  constexpr int turns_before_sleeping = 3000;
  for (;; ++seen) {
    if (!poll([&] { return jobs_.load() != seen; }, turns_before_sleeping)) jobs_.wait(seen);
    if (!job_.call) return;
    if (member < job_.members) job_.call(job_.work, member);
    busy_.fetch_sub(1, std::memory_order_release);
  }
}

}  // namespace dagweft::onednn
