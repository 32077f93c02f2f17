#include <dagweft/support/thread_pool.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <chrono>
#include <future>
#include <numeric>
#include <set>
#include <thread>

#include <dagweft/support/barrier.hpp>
#include <dagweft/support/cores.hpp>
#include <dagweft/support/parallel.hpp>

namespace dagweft {
namespace {

/// Members pass numbers round a ring through plain memory. Returns whether each came full circle.
bool passes_round_a_ring(int members) {
  Barrier barrier(members);
  std::vector<int> held(members);
  ThreadPool::shared().run(members, [&](int member) {
    held[member] = member;
    for (int turn = 0; turn < 10 * members; ++turn) {
      barrier.wait();
      const int neighbours = held[(member + 1) % members];
      barrier.wait();
      held[member] = neighbours;
    }
  });
  std::vector<int> expected(members);
  std::iota(expected.begin(), expected.end(), 0);
  return held == expected;
}

std::vector<std::thread::id> threads_of_a_run(int members) {
  std::vector<std::thread::id> ids(members);
  ThreadPool::shared().run(members, [&](int member) { ids[member] = std::this_thread::get_id(); });
  return ids;
}

TEST_CASE("pool: all members run at once, and see each other's writes after a barrier") {
  for (const int members : {1, 2, 3, 9}) CHECK(passes_round_a_ring(members));
}

TEST_CASE("pool: a caller is member 0, and gets the same threads again after they have slept") {
  const std::vector<std::thread::id> ids = threads_of_a_run(4);
  CHECK(ids[0] == std::this_thread::get_id());
  CHECK(std::set(ids.begin(), ids.end()).size() == 4);
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  CHECK(threads_of_a_run(4) == ids);
}

TEST_CASE("pool: calls from several threads, and from within a call, do not wait for each other") {
  constexpr int callers = 3;
  Barrier everyone(callers * 2 * 2);
  const auto call = [&] {
    ThreadPool::shared().run(
        2, [&](int) { ThreadPool::shared().run(2, [&](int) { everyone.wait(); }); });
    return passes_round_a_ring(3);
  };
  std::array<std::future<bool>, callers> results;
  for (auto& result : results) result = std::async(std::launch::async, call);
  for (auto& result : results) CHECK(result.get());
}

TEST_CASE("pool: members run on the cores of their present caller") {
  const auto cores_of_a_member = [] {
    CoreSet cores;
    ThreadPool::shared().run(2, [&](int member) {
      if (member == 1) cores = allowed_cores();
    });
    return cores;
  };
  const auto on_one_core = [&] {
    run_on_cores(CoreSet().set(sched_getcpu()));
    return cores_of_a_member() == allowed_cores();
  };
  CHECK(cores_of_a_member() == allowed_cores());
  CHECK(std::async(std::launch::async, on_one_core).get());
  CHECK(cores_of_a_member() == allowed_cores());
}

TEST_CASE("pool: a cancelled barrier releases those who wait, and serves again once it is reset") {
  Barrier barrier(3);
  std::array<bool, 3> met{};
  ThreadPool::shared().run(3, [&](int member) {
    if (member == 1) return barrier.cancel();
    met[member] = barrier.wait();
  });
  CHECK(std::ranges::count(met, true) == 0);
  barrier.reset();
  ThreadPool::shared().run(3, [&](int member) { met[member] = barrier.wait(); });
  CHECK(std::ranges::count(met, true) == 3);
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
  CHECK(std::ssize(threads_of_jobs(0)) <= default_threads());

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
