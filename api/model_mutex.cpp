#include <dagweft/api/model_mutex.hpp>

#include <unistd.h>

#include <chrono>

#include <dagweft/support/diagnostic.hpp>

namespace dagweft {
namespace {

Error in_use_at_fork() {
  return Error(Code::usage, "this model was in use when the process was forked", {},
               "fork between calls, or load the model again in the child");
}

}  // namespace

ModelMutex::Predicting::Predicting(ModelMutex& mutex) : mutex_(mutex) { mutex.take_turn(); }

ModelMutex::Predicting::~Predicting() {
  if (!is_shared_) {
    mutex_.unlock();
  } else if (--mutex_.predicting_ == 0) {
    mutex_.predicting_.notify_all();
  }
}

void ModelMutex::Predicting::let_others_predict() {
  is_shared_ = true;
  mutex_.predicting_process_ = mutex_.process_;
  ++mutex_.predicting_;
  mutex_.unlock();
}

void ModelMutex::lock() {
  take_turn();
  for (int others = 0; (others = predicting_) > 0;) predicting_.wait(others);
}

void ModelMutex::take_turn() {
  while (!mutex_.try_lock() && !mutex_.try_lock_for(std::chrono::milliseconds(10))) {
    if (const pid_t process = process_; process != 0 && process != getpid()) throw in_use_at_fork();
    if (is_fitting_) {
      throw Error(Code::usage, "another thread is fitting this model", {},
                  "wait for `fit` to return, use the model in `on_epoch`, or copy it beforehand");
    }
  }
  if (depth_++ == 0) process_ = getpid();
  if (predicting_ == 0 || predicting_process_ == process_) return;
  unlock();
  throw in_use_at_fork();
}

void ModelMutex::unlock() {
  if (--depth_ == 0) {
    process_ = 0;
    is_fitting_ = false;
  }
  mutex_.unlock();
}

}  // namespace dagweft
