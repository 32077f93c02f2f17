#include <doctest/doctest.h>

#include <cmath>

#include <dagweft/tests/ops/trial.hpp>

namespace dagweft::test {
namespace {

/// One sample in which all classes are equally likely at each step.
Trial uniform_ctc_trial(int64_t times, int64_t classes, const std::vector<int32_t>& labels,
                        Object node = {}) {
  const auto input = [](Json::List shape, const char* dtype) {
    return Object{{"shape", std::move(shape)}, {"dtype", dtype}};
  };
  node.set("name", "y");
  node.set("op", "ctc_loss");
  node.set("inputs", Json::List{"x", "labels"});
  const Object inputs = {{"x", input({"batch", times, classes}, "float32")},
                         {"labels", input({"batch", std::ssize(labels)}, "int32")}};
  Trial trial(Object{{"inputs", inputs}, {"nodes", Json::List{node}}}, Mode::training, 1);
  std::ranges::fill(trial.inputs["x"].floats(), -std::log(static_cast<float>(classes)));
  trial.inputs["labels"] = Array({1, std::ssize(labels)}, labels);
  trial.inputs["upstream.y"].set(0, 1);
  return trial;
}

Arrays fast_results(const Trial& trial) { return trial.run(*make_onednn_backend({.threads = 1})); }

TEST_CASE("ctc: the loss counts the paths that spell the labels") {
  const auto paths = [](const std::vector<int32_t>& labels) {
    const Trial trial = uniform_ctc_trial(3, 3, labels, {{"reduction", "sum"}});
    CHECK(mismatch(fast_results(trial), trial.run(*make_reference_backend()), 1e-6) == "");
    return 27 * std::exp(-fast_results(trial)["y"].at(0));
  };
  CHECK(paths({1}) == doctest::Approx(6));
  CHECK(paths({1, 2}) == doctest::Approx(5));
  CHECK(paths({1, 1}) == doctest::Approx(1));
  CHECK(paths({2, -100, -100}) == doctest::Approx(6));
  CHECK(paths({-100}) == doctest::Approx(1));
}

TEST_CASE("ctc: a mean divides by the labels that are not padding") {
  CHECK(fast_results(uniform_ctc_trial(3, 3, {1, 2, -100}))["y"].at(0) ==
        doctest::Approx(std::log(27.0 / 5) / 2));
}

// With no two neighbours equal, n labels have (times + n) choose 2n paths.
TEST_CASE("ctc: a long sample keeps its precision") {
  constexpr int64_t times = 2000;
  constexpr int64_t count = 300;
  std::vector<int32_t> labels(count);
  for (int32_t place = 0; place < count; ++place) labels[place] = 1 + place % 29;
  Arrays results = fast_results(uniform_ctc_trial(times, 30, labels, {{"reduction", "sum"}}));
  const double log_paths =
      std::lgamma(times + count + 1) - std::lgamma(2 * count + 1) - std::lgamma(times - count + 1);
  CHECK(results["y"].at(0) == doctest::Approx(times * std::log(30) - log_paths).epsilon(1e-6));
  double total = 0;
  for (const float share : results["grad.x"].floats()) total -= share;
  CHECK(total == doctest::Approx(times).epsilon(1e-5));
}

TEST_CASE("ctc: too few steps give infinity, or else 0 and no gradient") {
  CHECK(fast_results(uniform_ctc_trial(2, 3, {1, 1}))["y"].at(0) == INFINITY);
  Arrays results = fast_results(uniform_ctc_trial(2, 3, {1, 1}, {{"zero_infinity", true}}));
  CHECK(results["y"].at(0) == 0);
  for (const float gradient : results["grad.x"].floats()) CHECK(gradient == 0);
}

TEST_CASE("ctc: a label that is the blank, or no class, is refused") {
  CHECK_THROWS_WITH(fast_results(uniform_ctc_trial(3, 3, {1, 0})),
                    doctest::Contains("`y` got the label 0, which is its blank"));
  CHECK_THROWS_WITH(fast_results(uniform_ctc_trial(3, 3, {3})),
                    doctest::Contains("`y` got the label 3, but takes only 0 to 2"));
}

}  // namespace
}  // namespace dagweft::test
