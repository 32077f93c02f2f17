#include <dagweft/support/thread_pool.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <future>
#include <latch>
#include <numeric>
#include <set>
#include <thread>
#include <utility>

#include <dagweft/support/cores.hpp>
#include <dagweft/support/parallel.hpp>

namespace dagweft {
namespace {

/// Calls `work(index)` once on each of that many threads, and keeps the offer open until then.
void run_on_each(int threads, const std::function<void(int)>& work) {
  std::vector<int> has_run(threads);
  std::atomic<int> count = 0;
  ThreadPool::shared().run(threads, [&](Teammate& self) {
    if (std::exchange(has_run[self.index()], 1) == 0) {
      work(self.index());
      ++count;
    }
    self.idle_until([&] { return count == threads; });
  });
}

/// Threads take turns to add to a number in plain memory. Returns whether it comes out right.
bool counts_in_turns(int threads) {
  constexpr int laps = 10;
  std::atomic<int> turn = 0;
  int total = 0;
  ThreadPool::shared().run(threads, [&](Teammate& self) {
    const auto is_own_or_over = [&] {
      const int now = turn;
      return now % threads == self.index() || now == laps * threads;
    };
    while (self.idle_until(is_own_or_over) && turn < laps * threads) {
      total += self.index() + 1;
      ++turn;
    }
  });
  return total == laps * threads * (threads + 1) / 2;
}

std::vector<std::thread::id> threads_of_a_run(int threads) {
  std::vector<std::thread::id> ids(threads);
  run_on_each(threads, [&](int index) { ids[index] = std::this_thread::get_id(); });
  return ids;
}

TEST_CASE("pool: all threads join a call that waits for them, and come back after stepping aside") {
  for (const int threads : {1, 2, 3, 9}) CHECK(counts_in_turns(threads));
}

TEST_CASE("pool: a call needs none of the others, and returns only when all who joined have left") {
  for (int round = 0; round < 200; ++round) {
    std::atomic<int> next = 0;
    std::array<int, 50> squares{};
    ThreadPool::shared().run(5, [&](Teammate& /*self*/) {
      for (int index = next++; index < std::ssize(squares); index = next++)
        squares[index] += index * index;
    });
    REQUIRE(std::reduce(squares.begin(), squares.end()) == 49 * 50 * 99 / 6);
  }
}

TEST_CASE("pool: a caller is teammate 0, and gets the same threads again after they have slept") {
  const std::vector<std::thread::id> ids = threads_of_a_run(4);
  CHECK(ids[0] == std::this_thread::get_id());
  CHECK(std::set(ids.begin(), ids.end()).size() == 4);
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  CHECK(threads_of_a_run(4) == ids);
}

TEST_CASE("pool: calls from several threads, and from within a call, do not wait for each other") {
  constexpr int callers = 3;
  std::latch everyone(callers * 2 * 2);
  const auto call = [&] {
    run_on_each(2, [&](int) { run_on_each(2, [&](int) { everyone.arrive_and_wait(); }); });
    return counts_in_turns(3);
  };
  std::array<std::future<bool>, callers> results;
  for (auto& result : results) result = std::async(std::launch::async, call);
  for (auto& result : results) CHECK(result.get());
}

TEST_CASE("pool: threads run on the cores of their present caller") {
  const auto cores_of_a_worker = [] {
    std::promise<CoreSet> cores;
    std::once_flag once;
    const std::shared_future<CoreSet> seen = cores.get_future();
    // The caller sleeps, so that it does not move the worker just as that looks.
    ThreadPool::shared().run(2, [&](Teammate& self) {
      if (self.index() == 0) return seen.wait();
      std::call_once(once, [&] { cores.set_value(allowed_cores()); });
    });
    return seen.get();
  };
  const auto on_one_core = [&] {
    run_on_cores(CoreSet().set(sched_getcpu()));
    return cores_of_a_worker() == allowed_cores();
  };
  CHECK(cores_of_a_worker() == allowed_cores());
  CHECK(std::async(std::launch::async, on_one_core).get());
  CHECK(cores_of_a_worker() == allowed_cores());
}

TEST_CASE(
    "pool: a worker that lends its core to a stalled caller steps aside, and leaves it its cores") {
  const CoreSet cores = allowed_cores();
  std::atomic<bool> stepped_aside = false;
  std::atomic<bool> has_woken = false;
  ThreadPool::shared().run(2, [&](Teammate& self) {
    if (self.index() == 0) {
      stepped_aside.wait(false);
      has_woken = true;
    } else if (!self.idle_until([&] { return has_woken.load(); })) {
      stepped_aside = true;
      stepped_aside.notify_one();
    }
  });
  CHECK(allowed_cores() == cores);
}

TEST_CASE("pool: jobs run once each, on the pool's threads, and by default on no more than cores") {
  const auto threads_of_jobs = [](int threads) {
    std::vector<std::thread::id> ids(200);
    run_jobs(std::ssize(ids), threads, [&](int64_t index) {
      ids[index] = std::this_thread::get_id();
      std::this_thread::yield();
    });
    return std::set(ids.begin(), ids.end());
  };
  const std::vector<std::thread::id> pool = threads_of_a_run(3);
  for (const std::thread::id id : threads_of_jobs(3)) CHECK(std::ranges::count(pool, id) == 1);
  CHECK(std::ssize(threads_of_jobs(0)) <= default_job_threads());

  std::array<size_t, 2> nested{};
  run_jobs(2, 2, [&](int64_t index) { nested[index] = threads_of_jobs(3).size(); });
  CHECK(nested == std::array<size_t, 2>{1, 1});
}

TEST_CASE("pool: of the jobs that fail, the first in order is reported") {
  const auto job = [](int64_t index) {
    if (index >= 17) throw std::runtime_error(std::to_string(index));
  };
  for (int round = 0; round < 20; ++round) CHECK_THROWS_WITH(run_jobs(100, 4, job), "17");
}

}  // namespace
}  // namespace dagweft
