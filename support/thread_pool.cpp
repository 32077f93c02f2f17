#include <dagweft/support/thread_pool.hpp>

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <thread>
#include <utility>

#include <dagweft/support/cores.hpp>
#include <dagweft/support/poll.hpp>

namespace dagweft {
namespace {

thread_local bool in_parallel = false;

/// Gives this thread the caller's cores, and moves it off the one that the caller is on. Two
/// threads that yield to each other can otherwise share a core for 50 ms while another is idle.
void move_beside(pthread_t caller, int callers_core) {
  const CoreSet cores = allowed_cores(caller);
  if (callers_core >= 0 && callers_core < std::ssize(cores) && sched_getcpu() == callers_core)
    run_on_cores(CoreSet(cores).reset(callers_core));
  run_on_cores(cores);
}

}  // namespace

class alignas(64) ThreadPool::Worker {
 public:
  struct Job {
    Call call;
    const void* work;
    int member;
    pthread_t caller;
    int callers_core;
  };

  Worker() {
    try {
      std::thread([this] { serve(); }).detach();
    } catch (const std::system_error& error) {
      throw StartError(error.code(), "cannot start a thread");
    }
  }

  void start(const Job& job) {
    job_ = job;
    is_busy_ = 1;
    is_busy_.notify_one();
  }

  void wait() const {
    if (!poll_until([&] { return is_busy_ == 0; }, turns_before_sleeping)) is_busy_.wait(1);
  }

  Worker* next = nullptr;  ///< In the team that has borrowed it.

 private:
  static constexpr int turns_before_sleeping = 3000;

  [[noreturn]] void serve() {
    in_parallel = true;
    for (pthread_t last_caller = pthread_self();;) {
      const bool sleeps = !poll_until([&] { return is_busy_ == 1; }, turns_before_sleeping);
      if (sleeps) is_busy_.wait(0);
      // The steps of a training come from one caller without a pause, and skip these system calls.
      if (sleeps || !pthread_equal(last_caller, job_.caller))
        move_beside(job_.caller, job_.callers_core);
      last_caller = job_.caller;
      job_.call(job_.work, job_.member);
      is_busy_ = 0;
      is_busy_.notify_one();
    }
  }

  Job job_{};
  std::atomic<int> is_busy_ = 0;  ///< An `int`, since that is what the system can sleep on.
};

// It is never destroyed, so that it also serves the destructors of static objects.
ThreadPool& ThreadPool::shared() {
  static auto* const pool = new ThreadPool;
  return *pool;
}

// Only the thread that forks exists in the child, so the child has no idle workers.
ThreadPool::ThreadPool() {
  pthread_atfork([] { shared().mutex_.lock(); }, [] { shared().mutex_.unlock(); },
                 [] {
                   shared().idle_.clear();
                   shared().mutex_.unlock();
                 });
}

ThreadPool::~ThreadPool() = default;

bool ThreadPool::is_in_parallel() { return in_parallel; }

void ThreadPool::run_erased(int members, Call call, const void* work) {
  if (members <= 1) return call(work, 0);
  Worker* const team = borrow(members - 1);
  Worker::Job job{call, work, 0, pthread_self(), sched_getcpu()};
  for (Worker* worker = team; worker; worker = worker->next) {
    ++job.member;
    worker->start(job);
  }
  const bool was_in_parallel = std::exchange(in_parallel, true);
  call(work, 0);
  in_parallel = was_in_parallel;
  for (const Worker* worker = team; worker; worker = worker->next) worker->wait();
  give_back(team);
}

// A caller gets the same workers in the same order each time, so their caches stay of use.
ThreadPool::Worker* ThreadPool::borrow(int count) {
  const std::scoped_lock lock(mutex_);
  while (std::ssize(idle_) < count) {
    // Once a thread runs, nothing may fail and destroy its worker.
    workers_.reserve(workers_.size() + 1);
    idle_.reserve(workers_.size() + 1);
    idle_.insert(idle_.begin(), workers_.emplace_back(std::make_unique<Worker>()).get());
  }
  Worker* team = nullptr;
  for (Worker** link = &team; count > 0; --count, link = &(*link)->next) {
    *link = idle_.back();
    (*link)->next = nullptr;
    idle_.pop_back();
  }
  return team;
}

void ThreadPool::give_back(Worker* team) {
  const std::scoped_lock lock(mutex_);
  const auto others = std::ssize(idle_);
  for (; team; team = team->next) idle_.push_back(team);
  std::reverse(idle_.begin() + others, idle_.end());
}

}  // namespace dagweft
