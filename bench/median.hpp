#pragma once

#include <algorithm>
#include <chrono>
#include <vector>

/// Of that many runs of the work.
template <class Work>
double median_seconds(int runs, const Work& work) {
  std::vector<double> times(runs);
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    work();
    time = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(times);
  return times[runs / 2];
}
