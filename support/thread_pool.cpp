#include <dagweft/support/thread_pool.hpp>

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <system_error>
#include <thread>
#include <utility>

namespace dagweft {
namespace {

thread_local bool in_parallel = false;

}  // namespace

struct ThreadPool::Offer {
  Teammate caller;
  Call call;
  const void* work;
  std::atomic<bool> has_ended = false;
};

class ThreadPool::Worker : public Teammate {
 public:
  Worker() {
    std::thread thread([this] { serve(); });
    thread_ = thread.native_handle();
    thread.detach();
  }

  /// The worker after that teammate; null after the last.
  static Worker* after(const Teammate& one) {
    return one.next_->index_ == 0 ? nullptr : static_cast<Worker*>(one.next_);
  }

  void make_offer(Offer& offer) {
    offer_ = &offer;
    state_ = State::offered;
    state_.notify_one();
  }

  /// Returns false while the worker is still within the call.
  bool withdraw_offer() {
    State state = state_.load(std::memory_order_acquire);
    return state == State::idle ||
           (state == State::offered && state_.compare_exchange_strong(state, State::idle));
  }

 private:
  /// An `int`, since that is what the system can sleep on.
  enum class State : int { idle, offered, joined };

  [[noreturn]] void serve() {
    in_parallel = true;
    while (true) {
      await_offer();
      State offered = State::offered;
      if (state_.compare_exchange_strong(offered, State::joined)) join(*offer_);
    }
  }

  void await_offer() {
    constexpr int spins = 2000;
    constexpr int yields = 3000;
    for (int poll = 0; poll < spins + yields; ++poll) {
      if (state_.load(std::memory_order_relaxed) == State::offered) return;
      poll < spins ? spin() : std::this_thread::yield();
    }
    state_.wait(State::idle);
    knows_cores_ = false;
  }

  void join(Offer& offer) {
    is_needed_.store(true, std::memory_order_relaxed);
    if (is_well_placed(offer.caller)) {
      offer.call(offer.work, *this);
      // It stays to the end, so that it can lend its core to the caller.
      if (idle_until([&] { return offer.has_ended.load(std::memory_order_relaxed); }))
        return leave(State::idle);
    }
    // Another core may keep this thread waiting, so it leaves the call before it moves.
    const CoreSet free = free_among(cores_);
    must_step_aside_.store(false, std::memory_order_relaxed);
    leave(State::offered);
    move(free, cores_);
    rest_if_cores_are_short();
    has_just_moved_ = true;
  }

  void leave(State state) {
    is_needed_.store(false, std::memory_order_relaxed);
    state_.store(state, std::memory_order_release);
  }

  /// Whether it has the caller's cores, and is not on the same one. The steps of a training come
  /// from one caller without a pause, and need no system call for this.
  bool is_well_placed(Teammate& caller) {
    const int core = note_core();
    const bool has_just_moved = std::exchange(has_just_moved_, false);
    if (!knows_cores_ || !pthread_equal(last_caller_, caller.thread_)) {
      knows_cores_ = true;
      last_caller_ = caller.thread_;
      const CoreSet cores = caller.own_cores();
      if (std::exchange(cores_, cores) != cores) return false;
    }
    return has_just_moved || core != caller.core_.load(std::memory_order_relaxed);
  }

  CoreSet cores_;
  pthread_t last_caller_{};
  bool knows_cores_ = false;
  bool has_just_moved_ = false;
  alignas(64) std::atomic<State> state_ = State::idle;
  Offer* offer_ = nullptr;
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

void ThreadPool::run_erased(int threads, Call call, const void* work) {
  Offer offer{.call = call, .work = work};
  Teammate& self = offer.caller;
  if (threads <= 1) return call(work, self);
  self.thread_ = pthread_self();
  self.is_needed_.store(true, std::memory_order_relaxed);
  self.note_core();
  borrow(threads - 1, self);
  for (Worker* worker = Worker::after(self); worker; worker = Worker::after(*worker))
    worker->make_offer(offer);
  const bool was_in_parallel = std::exchange(in_parallel, true);
  call(work, self);
  in_parallel = was_in_parallel;
  offer.has_ended.store(true, std::memory_order_relaxed);
  for (Worker* worker = Worker::after(self); worker; worker = Worker::after(*worker)) {
    for (Teammate::Wait wait{.awaited = worker}; !worker->withdraw_offer();)
      self.pause(wait, false);
  }
  give_back(self);
}

// A caller gets the same workers in the same order each time, so their caches stay of use.
void ThreadPool::borrow(int count, Teammate& caller) {
  const std::scoped_lock lock(mutex_);
  try {
    while (std::ssize(idle_) < count) {
      // Once a thread runs, nothing may fail and destroy its worker.
      workers_.reserve(workers_.size() + 1);
      idle_.reserve(workers_.size() + 1);
      idle_.insert(idle_.begin(), workers_.emplace_back(std::make_unique<Worker>()).get());
    }
  } catch (const std::system_error&) {
    count = static_cast<int>(idle_.size());
  }
  Teammate* last = &caller;
  for (int index = 1; index <= count; ++index) {
    last = last->next_ = idle_.back();
    last->index_ = index;
    idle_.pop_back();
  }
  last->next_ = &caller;
}

void ThreadPool::give_back(Teammate& caller) {
  const std::scoped_lock lock(mutex_);
  const auto others = std::ssize(idle_);
  for (Worker* worker = Worker::after(caller); worker; worker = Worker::after(*worker))
    idle_.push_back(worker);
  std::reverse(idle_.begin() + others, idle_.end());
}

}  // namespace dagweft
