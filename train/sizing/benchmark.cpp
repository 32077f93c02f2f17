#include <dagweft/train/sizing/benchmark.hpp>

#include <algorithm>
#include <chrono>

#include <dagweft/runtime/memory.hpp>
#include <dagweft/train/sizing/repeated_step.hpp>

namespace dagweft {
namespace {

/// Steps are timed in groups at least this long, so that reading the clock costs nothing.
constexpr double group_seconds = 1e-3;
constexpr size_t min_groups = 3;

/// Reads the same on every rank, so that they all take as many steps.
class Stopwatch {
 public:
  explicit Stopwatch(Ranks& ranks) : ranks_(ranks) {}

  double seconds() const {
    return ranks_.largest(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count());
  }

 private:
  Ranks& ranks_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// The mean time of that many steps.
double time_steps(RepeatedStep& step, Ranks& ranks, int64_t steps) {
  const Stopwatch watch(ranks);
  for (int64_t count = 0; count < steps; ++count) step.run();
  return watch.seconds() / static_cast<double>(steps);
}

}  // namespace

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

Benchmark benchmark(LoadedModel& loaded, const BenchmarkOptions& options) {
  Ranks& ranks = loaded.ranks();
  const Stopwatch compiling(ranks);
  RepeatedStep step(loaded, options.inference);
  Benchmark result{.rows = step.rows(), .compile_seconds = compiling.seconds()};

  double estimate = time_steps(step, ranks, 1);
  for (const Stopwatch warming(ranks); warming.seconds() < options.seconds / 5;)
    estimate = time_steps(step, ranks, 1);
  const auto group = static_cast<int64_t>(group_seconds / estimate) + 1;

  std::vector<double> times;
  for (const Stopwatch timing(ranks);
       timing.seconds() < options.seconds || times.size() < min_groups;) {
    times.push_back(time_steps(step, ranks, group));
  }
  result.step_seconds = median(times);
  result.steps = std::ssize(times) * group;
  result.peak_resident_bytes = peak_resident_bytes();
  result.report = step.report(options.profile ? result.steps / 2 : 0);
  result.flops = step.flops();
  result.traffic = step.traffic();
  return result;
}

}  // namespace dagweft
