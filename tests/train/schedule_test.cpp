#include <algorithm>

#include <dagweft/tests/train/fixtures.hpp>

namespace dagweft::fixtures {
namespace {

Object settings_with(const Overrides& overrides) {
  return build_network(document_of(line, overrides)).train;
}

/// Over four epochs of two steps, from a rate of 1.
void check_rates(Overrides overrides, const std::vector<double>& expected) {
  overrides.insert(overrides.end(), {"train.epochs=4", "train.optimizer.lr=1"});
  const Object train = settings_with(overrides);
  const Schedule schedule(train, Timetable(train, 2, 2));
  for (int64_t step = 1; step <= 8; ++step) {
    INFO(overrides[0], " at step ", step);
    CHECK(schedule.learning_rate(step) ==
          doctest::Approx(expected[step - 1]).epsilon(1e-6).scale(0.1));
  }
}

TEST_CASE("schedules: the rates are PyTorch's") {
  check_rates({R"(train.schedule={"type": "step", "step_size": 3})"}, {1, 1, 1, 1, 1, 1, 0.1, 0.1});
  check_rates({R"(train.schedule={"type": "exponential", "gamma": 0.5})"},
              {1, 1, 0.5, 0.5, 0.25, 0.25, 0.125, 0.125});
  check_rates({R"(train.schedule={"type": "cosine", "eta_min": 0.1})"},
              {1, 0.9657458, 0.8681981, 0.7222075, 0.55, 0.3777925, 0.2318019, 0.1342542});
  check_rates({"train.schedule=linear"}, {1, 0.875, 0.75, 0.625, 0.5, 0.375, 0.25, 0.125});
  check_rates(
      {R"(train.schedule={"type": "linear", "start_factor": 0.2, "end_factor": 1, "total_iters": 2})"},
      {0.2, 0.4, 0.6, 0.8, 1, 1, 1, 1});
  check_rates({"train.schedule=one_cycle"},
              {0.04, 0.8192751, 0.9719418, 0.8117457, 0.555984, 0.283061, 0.07664159, 4e-06});
}

TEST_CASE("schedules: a warm-up comes first, and a cosine stays at its end") {
  check_rates({"train.warmup_steps=4"}, {0.25, 0.5, 0.75, 1, 1, 1, 1, 1});
  check_rates({"train.warmup_steps=4", "train.schedule=linear"},
              {0.25, 0.5, 0.75, 1, 1, 0.75, 0.5, 0.25});
  check_rates({"train.warmup_steps=2", R"(train.schedule={"type": "cosine", "T_max": 2})"},
              {0.5, 1, 1, 0.5, 0, 0, 0, 0});
}

TEST_CASE("schedules: on a plateau the rate falls as PyTorch's does") {
  const Object train = settings_with(
      {"train.optimizer.lr=1",
       R"(train.schedule={"type": "plateau", "factor": 0.5, "patience": 1, "cooldown": 1, "min_lr": 0.2})"});
  Schedule schedule(train, Timetable(train, 1, 1));
  std::vector<double> rates;
  for (const double loss : {3, 2, 2, 2, 2, 2, 2, 1, 1, 1, 1, 1}) {
    rates.push_back(schedule.learning_rate(std::ssize(rates) + 1));
    schedule.observe(loss);
  }
  CHECK(rates == std::vector<double>{1, 1, 1, 1, 0.5, 0.5, 0.5, 0.25, 0.25, 0.25, 0.2, 0.2});
}

TEST_CASE("timetable: every batch is in one step") {
  for (int64_t accumulate = 1; accumulate <= 3; ++accumulate) {
    Object train = settings_with({"train.epochs=2"});
    train.set("accumulate", accumulate);
    for (int64_t batches = 1; batches <= 13; ++batches) {
      const Timetable timetable(train, batches, batches);
      REQUIRE(timetable.batches() == 2 * batches);
      int64_t updates = 0;
      for (int64_t batch = 0; batch < timetable.batches(); ++batch) {
        REQUIRE(timetable.step_of(batch + 1) == updates + 1);
        updates += timetable.updates_at(batch % batches) ? 1 : 0;
      }
      REQUIRE(updates == timetable.steps());
    }
  }
}

TEST_CASE("timetable: the nearer of the two limits ends the run") {
  CHECK(Timetable(settings_with({"train.epochs=null"}), 3, 3).steps() == 30);
  CHECK(Timetable(settings_with({"train.epochs=null", "train.max_steps=100"}), 3, 3).epochs() ==
        34);
  CHECK(Timetable(settings_with({"train.epochs=2", "train.max_steps=100"}), 3, 3).steps() == 6);
  CHECK_MENTIONS(error_of([] { Timetable(settings_with({"train.epochs=2e9"}), 3, 3); }),
                 "over the limit");
}

}  // namespace
}  // namespace dagweft::fixtures
