#include <dagweft/support/teammate.hpp>

#include <sched.h>

#include <algorithm>
#include <ctime>
#include <thread>
#include <utility>

namespace dagweft {
namespace {

using namespace std::chrono_literals;

constexpr int64_t polls_per_clock_reading = 128;
/// Each look at a teammate is a system call, so they grow rarer as a wait grows longer.
constexpr std::chrono::nanoseconds least_between_looks = 10us;
constexpr std::chrono::nanoseconds most_between_looks = 200us;
/// Yielding a shared core loses it for milliseconds, so a short wait does not.
constexpr auto wait_before_yielding = 50us;
constexpr auto wait_before_napping = 20ms;

/// It stands still while the thread has no core.
std::chrono::nanoseconds processor_time(pthread_t thread) {
  clockid_t clock{};
  timespec time{};
  pthread_getcpuclockid(thread, &clock);
  clock_gettime(clock, &time);
  return time.tv_sec * 1s + time.tv_nsec * 1ns;
}

}  // namespace

void Teammate::pause(Wait& wait, bool is_idle) {
  if (++wait.polls % polls_per_clock_reading != 0) return spin();
  const Clock::time_point now = Clock::now();
  if (wait.polls == polls_per_clock_reading) wait.start = now;
  const auto waited = now - wait.start;
  if (now >= wait.next_look && waited >= least_between_looks) {
    watch(wait);
    wait.next_look = now + std::clamp(waited / 4, least_between_looks, most_between_looks);
  }
  if (waited < wait_before_yielding) return;
  // The caller is always needed, since only it can go on after the call.
  const bool rests = is_idle && index_ > 0;
  if (rests) is_needed_.store(false, std::memory_order_relaxed);
  if (waited < wait_before_napping) {
    std::this_thread::yield();
  } else {
    std::this_thread::sleep_for(most_between_looks);
  }
  if (rests) is_needed_.store(true, std::memory_order_relaxed);
  note_core();
}

/// Looks again at the teammate that it watched last, and then turns to the next that is needed.
void Teammate::watch(Wait& wait) {
  const auto is_needed = [&](const Teammate* one) {
    return one == wait.awaited || one->is_needed_.load(std::memory_order_relaxed);
  };
  Teammate* const last = wait.watched ? wait.watched : this;
  if (last != this && is_needed(last) && processor_time(last->thread_) == wait.watched_time)
    lend_core(*last, wait.watched_time);
  Teammate* next = last->next_;
  while (next != last && (next == this || !is_needed(next))) next = next->next_;
  wait.watched = next;
  if (next != this) wait.watched_time = processor_time(next->thread_);
}

void Teammate::lend_core(Teammate& stalled, Duration its_time) {
  {
    const std::unique_lock lock(stalled.affinity_mutex_, std::try_to_lock);
    // Another core does not help one that has not run since it got the last, or that sleeps.
    if (!lock || std::exchange(stalled.time_when_lent_, its_time) == its_time) return;
    const int core = note_core();
    cpu_set_t allowed;
    cpu_set_t here{};
    CPU_SET(core, &here);
    if (pthread_getaffinity_np(stalled.thread_, sizeof(allowed), &allowed) != 0) return;
    if (core < 0 || !CPU_ISSET(core, &allowed)) return;
    const bool was_elsewhere = stalled.core_.exchange(core, std::memory_order_relaxed) != core;
    has_lent_to_caller_ |= stalled.index_ == 0 && was_elsewhere;
    (index_ == 0 ? stalled : *this).must_step_aside_.store(true, std::memory_order_relaxed);
    pthread_setaffinity_np(stalled.thread_, sizeof(here), &here);
    pthread_setaffinity_np(stalled.thread_, sizeof(allowed), &allowed);
  }
  if (index_ == 0) std::this_thread::yield();
}

int Teammate::note_core() {
  const int core = sched_getcpu();
  if (core_.load(std::memory_order_relaxed) != core) core_.store(core, std::memory_order_relaxed);
  return core;
}

CoreSet Teammate::free_among(const CoreSet& cores) const {
  CoreSet free = cores;
  for (const Teammate* other = next_; other != this; other = other->next_) {
    const int core = other->core_.load(std::memory_order_relaxed);
    if (core >= 0 && core < std::ssize(free)) free.reset(core);
  }
  return free.any() ? free : cores;
}

CoreSet Teammate::own_cores() {
  const std::scoped_lock lock(affinity_mutex_);
  return allowed_cores(thread_);
}

void Teammate::move(const CoreSet& wanted, const CoreSet& allowed) {
  const std::scoped_lock lock(affinity_mutex_);
  if (wanted != allowed) run_on_cores(wanted);
  run_on_cores(allowed);
}

// Beside a few busy processes, the caller soon has a core to itself, and a worker on a shared one
// still helps. If the caller lacks one too, and this thread then loses much of its time, all cores
// are taken, and it only adds switches. Brief interruptions lose it too little.
void Teammate::rest_if_cores_are_short() {
  constexpr auto span_to_judge = 50ms;
  constexpr auto least_lost = 2ms;
  constexpr auto rest = 60ms;
  const bool has_lent = std::exchange(has_lent_to_caller_, false);
  const auto elapsed = Clock::now() - judged_since_;
  if (elapsed < span_to_judge) {
    const auto lost = elapsed - (processor_time(thread_) - time_before_judging_);
    if (lost >= least_lost && lost >= elapsed / 4) std::this_thread::sleep_for(rest);
  } else if (has_lent) {
    judged_since_ = Clock::now();
    time_before_judging_ = processor_time(thread_);
  }
}

}  // namespace dagweft
