#include <dagweft/api/model_mutex.hpp>

#include <unistd.h>

#include <chrono>

#include <dagweft/support/diagnostic.hpp>

namespace dagweft {

void ModelMutex::lock() {
  while (!mutex_.try_lock() && !mutex_.try_lock_for(std::chrono::milliseconds(10))) {
    if (const pid_t process = process_; process != 0 && process != getpid()) {
      throw Error(Code::usage, "this model was in use when the process was forked", {},
                  "fork between calls, or load the model again in the child");
    }
    if (is_fitting_) {
      throw Error(Code::usage, "another thread is fitting this model", {},
                  "wait for `fit` to return, use the model in `on_epoch`, or copy it beforehand");
    }
  }
  if (depth_++ == 0) process_ = getpid();
}

void ModelMutex::unlock() {
  if (--depth_ == 0) {
    process_ = 0;
    is_fitting_ = false;
  }
  mutex_.unlock();
}

}  // namespace dagweft
