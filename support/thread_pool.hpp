#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include <dagweft/support/teammate.hpp>

namespace dagweft {

/// The threads that do all of the process's parallel work. A call borrows idle ones and starts any
/// that it lacks, so calls from several threads never wait for each other. Between calls they poll
/// for a moment, and then sleep. The child of a `fork` starts its own.
class ThreadPool {
 public:
  static ThreadPool& shared();

  /// Calls `work(teammate)` on this thread, and offers it to `threads - 1` others, which run on
  /// this one's allowed cores. They join when they get a core, which may be late, again or never,
  /// so `work` must take whatever is left to do. The offer ends when this thread's call of `work`
  /// does, and `run` returns when all who joined have left. `work` must not throw.
  template <class Work>
  void run(int threads, const Work& work) {
    const auto call = [](const void* erased, Teammate& self) noexcept {
      (*static_cast<const Work*>(erased))(self);
    };
    run_erased(threads, call, &work);
  }

  /// Whether this thread is doing its part of a `run` that was offered to others.
  static bool is_in_parallel();

 private:
  class Worker;
  struct Offer;
  using Call = void (*)(const void* work, Teammate& self) noexcept;

  ThreadPool();
  ~ThreadPool();

  void run_erased(int threads, Call call, const void* work);
  /// Adds that many to the caller's team, or as many as the system will start.
  void borrow(int count, Teammate& caller);
  void give_back(Teammate& caller);

  std::mutex mutex_;
  std::vector<std::unique_ptr<Worker>> workers_;
  std::vector<Worker*> idle_;  ///< The last to come back is the first to be borrowed.
};

}  // namespace dagweft
