// Predictions from made-up timings, against figures worked out by hand.

#include <dagweft/train/sizing/machine_model.hpp>

#include <doctest/doctest.h>

namespace dagweft {
namespace {

constexpr int64_t mib = 1 << 20;

/// `Approx` would take any two times under a microsecond as equal.
doctest::Approx about_seconds(double seconds) { return doctest::Approx(seconds).scale(1e-6); }

TEST_CASE("machine model: a stage takes its slowest share, and the waiting has a cause") {
  const std::vector<Rehearsal::Stage> stages = {
      {.shares = {{4}, {2}, {1}, {1}}},
      {.shares = {{2, 2}, {0}, {0}, {0}}},
      // Serial work costs nothing on a thread that would otherwise wait.
      {.shares = {{3}, {3}, {3}, {1, 1}}, .barriers = 10}};
  const CorePrediction four = MachineModel{4}.predict(stages);
  CHECK(four.step.work == (8 + 2 + 10) / 4.0);
  CHECK(four.step.imbalance == 2 + 0 + 0.5);
  CHECK(four.step.serial == 0 + 1.5 + 0);
  CHECK(four.barriers == 1 + 1 + 1 + 10);
  CHECK(four.step.barriers == about_seconds(13 * 0.6e-6));
  CHECK(four.step.total() - four.step.barriers == doctest::Approx(4 + 2 + 3));

  // Cores that the plan leaves idle make the step no faster, and count against it.
  const CorePrediction eight = MachineModel{8}.predict(stages);
  CHECK(eight.threads == 4);
  CHECK(eight.step.work == four.step.work / 2);
  CHECK(eight.step.total() == doctest::Approx(four.step.total()));
}

TEST_CASE("machine model: traffic is what misses the shared cache") {
  const auto traffic = [](int cores, const std::vector<Rehearsal::Touch>& touches) {
    return MachineModel{cores}.traffic({{{.touches = touches}}})[0] / mib;
  };
  CHECK(traffic(16, {{0, 30 * mib, true}}) == 0);
  CHECK(traffic(16, {{0, 40 * mib}}) == 40);
  CHECK(traffic(16, {{0, 40 * mib, true}}) == 80);
  CHECK(traffic(64, {{0, 40 * mib, true}}) == 0);
  // What is read again soon stays, as does a buffer that takes another's place in the arena.
  CHECK(traffic(16, {{0, 20 * mib}, {0, 20 * mib}, {100 * mib, 20 * mib}}) == 40);
}

TEST_CASE("machine model: no stage is faster than its traffic allows") {
  const auto predict = [](int cores, double seconds) {
    const Rehearsal::Stage stage{.shares = std::vector<Rehearsal::Share>(cores, {seconds}),
                                 .touches = {{0, 160 * mib}}};
    return MachineModel{cores}.predict({&stage, 1}).step;
  };
  CHECK(predict(16, 1e-3).bandwidth == about_seconds(160 * mib / 80e9 - 1e-3));
  CHECK(predict(2, 1e-3).bandwidth == about_seconds(160 * mib / 60e9 - 1e-3));
  CHECK(predict(16, 3e-3).bandwidth == 0);
  CHECK(predict(1, 1e-3).total() == 1e-3);
}

}  // namespace
}  // namespace dagweft
