#pragma once

#include <sys/types.h>

#include <atomic>
#include <mutex>

namespace dagweft {

/// Makes the threads that use one model take turns, except that several may predict at once. The
/// thread that has it may lock it again.
class ModelMutex {
 public:
  /// A turn that starts while others may still be predicting. `lock` waits for its end.
  class Predicting {
   public:
    explicit Predicting(ModelMutex& mutex);
    Predicting(const Predicting&) = delete;
    Predicting& operator=(const Predicting&) = delete;
    ~Predicting();

    /// From then on, this thread must change nothing in the model.
    void let_others_predict();

   private:
    ModelMutex& mutex_;
    bool is_shared_ = false;
  };

  /// Throws an Error where the wait might never end: if another thread is in `fit`, whose callbacks
  /// could be waiting for this one, or had the model when this process was forked.
  void lock();
  void unlock();

  /// Marks the thread that holds the lock as being in `fit`, until it unlocks.
  void mark_fitting() { is_fitting_ = true; }

 private:
  void take_turn();

  std::recursive_timed_mutex mutex_;
  int depth_ = 0;
  std::atomic<pid_t> process_ = 0;  ///< Of the thread that has it; 0 if none has.
  std::atomic<bool> is_fitting_ = false;
  std::atomic<int> predicting_ = 0;
  pid_t predicting_process_ = 0;
};

}  // namespace dagweft
