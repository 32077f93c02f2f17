#pragma once

#include <memory>
#include <mutex>
#include <system_error>
#include <vector>

namespace dagweft {

/// The threads that do all of the process's parallel work. A call borrows idle ones and starts any
/// that it lacks, so calls from several threads never wait for each other. Between calls they poll
/// for a moment, and then sleep. The child of a `fork` starts its own.
class ThreadPool {
 public:
  /// The system would not start a thread.
  struct StartError : std::system_error {
    using std::system_error::system_error;
  };

  static ThreadPool& shared();

  /// Calls `work(member)` on that many threads at once, so that they may wait for each other, and
  /// returns when all have. This thread is member 0, and the others run on its allowed cores.
  /// `work` must not throw. If this throws a StartError, none of the work has begun.
  template <class Work>
  void run(int members, const Work& work) {
    const auto call = [](const void* erased, int member) noexcept {
      (*static_cast<const Work*>(erased))(member);
    };
    run_erased(members, call, &work);
  }

  /// Whether this thread is doing its part of a `run` that has other members.
  static bool is_in_parallel();

 private:
  class Worker;
  using Call = void (*)(const void* work, int member) noexcept;

  ThreadPool();
  ~ThreadPool();

  void run_erased(int members, Call call, const void* work);
  /// Returns the first of a list of that many.
  Worker* borrow(int count);
  void give_back(Worker* team);

  std::mutex mutex_;
  std::vector<std::unique_ptr<Worker>> workers_;
  std::vector<Worker*> idle_;  ///< The last to come back is the first to be borrowed.
};

}  // namespace dagweft
