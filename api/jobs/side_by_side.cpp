#include <dagweft/api/jobs/side_by_side.hpp>

#include <atomic>
#include <future>
#include <vector>

namespace dagweft {

void run_side_by_side(int64_t first, int64_t end, int lanes,
                      const std::function<bool()>& should_stop,
                      const std::function<void(int64_t job, const JobLane& lane)>& work) {
  std::atomic<int64_t> next = first + 1;
  std::atomic<bool> stops = false;
  std::vector<std::exception_ptr> failures(end + 1);
  const auto attempt = [&](int64_t place, const auto& action) {
    try {
      action();
    } catch (...) {
      failures[place] = std::current_exception();
      stops = true;
    }
  };
  const auto work_from = [&](int64_t job, const JobLane& lane) {
    for (; job < end && !stops; job = next++) attempt(job, [&] { work(job, lane); });
  };
  const JobLane own{true, [&] {
                      if (should_stop && should_stop()) stops = true;
                      return stops.load();
                    }};
  const JobLane other{false, [&] { return stops.load(); }};

  // Not the pool's threads, within which a job could have none of its own.
  std::vector<std::future<void>> helpers;
  for (int lane = 1; lane < lanes; ++lane)
    helpers.push_back(std::async([&] { work_from(next++, other); }));
  work_from(first, own);
  for (const std::future<void>& helper : helpers) {
    while (helper.wait_for(std::chrono::milliseconds(20)) == std::future_status::timeout)
      attempt(end, own.should_stop);
  }
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace dagweft
