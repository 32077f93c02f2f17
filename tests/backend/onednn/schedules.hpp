#pragma once

#include <dagweft/tests/ops/trial.hpp>

namespace dagweft::test {

inline constexpr double rounding = 2e-5;
inline constexpr double no_rounding = 0;

/// Of one input, `x`. Give it smooth ops only: at the sizes that threads share, some relu or
/// maximum would fall within rounding of its corner.
Json model_of(const std::string& shape, const std::string& nodes, const std::string& more = "");

inline BackendOptions strict_options(int threads, Precision precision = Precision::f32) {
  return {.threads = threads,
          .precision = precision,
          .poison_dead_buffers = true,
          .split_small_work = true};
}

/// How many of the trial's kernels have that in the name of their implementation.
int uses(const Trial& trial, const BackendOptions& options, std::string_view implementation);

/// Compares the fast backend with the reference, on each of those numbers of threads and with long
/// and short slices, in one round and in many, on real threads and in a seeded order.
void check_every_schedule(const Trial& trial, const std::vector<int>& thread_counts = {1, 2, 3});

}  // namespace dagweft::test
