// Predictions for other numbers of cores. Times vary, so only what must hold of any is checked.

#include <cmath>

#include <dagweft/dagweft.hpp>
#include <dagweft/tests/cli/workspace.hpp>

namespace dagweft::fixtures {
namespace {

Words brief_bench(const Words& more) {
  Words words = {"bench", "model.json", "--seconds", "0.001"};
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

double sum_of_causes(const Json& times) {
  double sum = 0;
  for (const char* key : {"work_ms", "imbalance_ms", "serial_ms", "bandwidth_ms", "barriers_ms"})
    sum += times[key].number();
  return sum;
}

TEST_CASE("bench: a prediction is the sum of its causes, and has the profile of its plan") {
  const Workspace here;
  const Json figures = here.ok(brief_bench({"--cores", "5", "--threads", "1", "--json", "--profile",
                                            "--size", "batch=16384"}))
                           .json();
  const Json& prediction = figures["prediction"];
  const double step = figures["predicted_step_ms"].number();
  CHECK(figures["threads"].integer() == 1);
  CHECK(prediction["threads"].integer() == 5);
  CHECK(step == doctest::Approx(sum_of_causes(prediction)));
  CHECK(figures["predicted_efficiency"].number() ==
        doctest::Approx(prediction["one_core_ms"].number() / 5 / step));
  const int64_t stages = figures["profile"].list().back()["stage"].integer() + 1;
  CHECK(std::ssize(prediction["stages"].list()) == stages);
  CHECK(prediction["barriers"].integer() == stages + 1);

  const std::string text = here.ok(brief_bench({"--cores", "16", "--profile"})).out;
  for (const char* words : {"predicted on 16 cores", "uses only 1 of the cores", "serial work",
                            "at 80 GB/s", "hidden (grad)"}) {
    CHECK_MENTIONS(text, words);
  }
  CHECK(here.ok(brief_bench({"--json"})).json()["predicted_step_ms"].is_null());
}

TEST_CASE("bench: C++ predicts inference and accumulated steps too") {
  const Workspace here;
  const auto predict = [&](const Overrides& overrides, bool inference, int cores) {
    return bench_model({here / "model.json", overrides, {{"batch", 16384}}},
                       {.seconds = 0.001, .inference = inference, .cores = cores})
        .prediction.value();
  };
  CHECK(predict({}, false, 1).efficiency() == 1);
  const int64_t barriers = predict({}, false, 2).barriers;
  CHECK(predict({}, true, 2).barriers < barriers);
  CHECK(predict({"train.accumulate=3"}, false, 2).barriers > 2 * barriers);
}

TEST_CASE("bench: what cannot be predicted is refused") {
  const Workspace here;
  for (const char* cores : {"0", "-2", "1.5", "many"})
    CHECK_MENTIONS(here.refusal(brief_bench({"--cores", cores}), 2), "--cores");
  CHECK_MENTIONS(here.refusal(brief_bench({"--cores", "1025"}), 2), "from 1 to 1024");
  CHECK_MENTIONS(here.refusal(brief_bench({"--cores", "4", "--tune"}), 2), "tuning");
  CHECK_THROWS_AS(bench_model({here / "model.json"}, {.cores = -1}), UsageError);
  CHECK_THROWS_AS(bench_model({here / "model.json"}, {.seconds = NAN}), UsageError);
}

}  // namespace
}  // namespace dagweft::fixtures
