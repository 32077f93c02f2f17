#pragma once

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>

#include <dagweft/support/cores.hpp>

namespace dagweft {

/// One of the threads that share a call of the pool.
///
/// Where cores are shared with other processes, the system may suspend a thread for milliseconds in
/// the middle of work that its teammates need. One that waits notices this, and lends it its own
/// core. One of the two then steps aside to another core, as soon as it holds no work.
class alignas(64) Teammate {
 public:
  /// The caller of the pool is 0.
  int index() const { return index_; }

  /// Waits in the middle of work that others may need.
  template <class Condition>
  void wait_until(Condition holds) {
    for (Wait wait; !holds();) pause(wait, false);
  }

  /// Waits without holding any work. Returns false if this thread must step aside first: it should
  /// then return to the pool, which calls it again from another core. The caller never must.
  template <class Condition>
  bool idle_until(Condition holds) {
    for (Wait wait; !must_step_aside_.load(std::memory_order_relaxed); pause(wait, true)) {
      if (holds()) return true;
    }
    return false;
  }

 private:
  friend class ThreadPool;
  using Clock = std::chrono::steady_clock;
  using Duration = std::chrono::nanoseconds;

  struct Wait {
    int64_t polls = 0;
    Clock::time_point start{};
    Clock::time_point next_look{};
    const Teammate* awaited = nullptr;  ///< One that is needed even if it holds no work.
    Teammate* watched = nullptr;
    Duration watched_time{};  ///< Its processor time at the last look.
  };

  void pause(Wait& wait, bool is_idle);
  void watch(Wait& wait);
  void lend_core(Teammate& stalled, Duration its_time);

  /// Records the core that this thread is on, and returns it.
  int note_core();
  /// Those of `cores` that no teammate is on, or all of them if each has one.
  CoreSet free_among(const CoreSet& cores) const;
  CoreSet own_cores();
  /// Moves this thread to one of `wanted`, and then lets it run on all of `allowed`.
  void move(const CoreSet& wanted, const CoreSet& allowed);
  void rest_if_cores_are_short();

  int index_ = 0;
  pthread_t thread_{};
  Teammate* next_ = this;  ///< The team is a ring.
  std::atomic<int> core_ = -1;
  std::atomic<bool> is_needed_ = false;  ///< Others may be waiting for it.
  std::atomic<bool> must_step_aside_ = false;
  std::mutex affinity_mutex_;  ///< Held while its affinity is narrowed to move it.
  Duration time_when_lent_{};  ///< Its processor time when it was last lent a core.
  bool has_lent_to_caller_ = false;
  Clock::time_point judged_since_;
  Duration time_before_judging_{};
};

/// Spends a moment in a loop that polls.
inline void spin() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#endif
}

}  // namespace dagweft
