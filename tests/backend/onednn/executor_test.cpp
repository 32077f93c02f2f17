// A step gives the same bits whichever thread calls it, and whatever that thread has set.

#include <doctest/doctest.h>
#include <fmt/format.h>
#include <omp.h>

#include <algorithm>
#include <cfenv>
#include <cmath>
#include <future>
#include <limits>

#if defined(__x86_64__)
#include <pmmintrin.h>
#endif

#include <dagweft/ir/passes/step.hpp>
#include <dagweft/tests/backend/onednn/schedules.hpp>

namespace dagweft::test {
namespace {

#ifdef __SANITIZE_THREAD__
constexpr bool has_thread_sanitizer = true;
#else
constexpr bool has_thread_sanitizer = false;
#endif

const BackendOptions on_two_threads{.threads = 2, .split_small_work = true};

/// One sample through layers that threads must share out within it.
Trial one_sample() {
  return {model_of(R"(["batch", 24, 40])", R"(
      {"op": "conv1d", "out_channels": 96, "kernel_size": 5, "stride": 2}, {"op": "tanh"},
      {"op": "permute", "dims": [0, 2, 1]}, {"op": "gru", "hidden_size": 48})"),
          Mode::training, 1};
}

TEST_CASE("executor: a step needs no thread of OpenMP's, and leaves its settings alone") {
  const Trial trial = one_sample();
  const Arrays expected = trial.run(*make_onednn_backend(on_two_threads));
  CHECK(mismatch(expected, trial.run(*make_reference_backend()), rounding) == "");

  const int levels = omp_get_max_active_levels();
  const int threads = omp_get_max_threads();
  omp_set_max_active_levels(0);
  omp_set_num_threads(7);
  CHECK(mismatch(trial.run(*make_onednn_backend(on_two_threads)), expected, no_rounding) == "");
  CHECK(omp_get_max_threads() == 7);
  omp_set_max_active_levels(levels);
  omp_set_num_threads(threads);
}

// ThreadSanitizer cannot see where OpenMP's own threads meet.
TEST_CASE("executor: a step runs within the caller's OpenMP region" *
          doctest::skip(has_thread_sanitizer)) {
  const Trial trial = one_sample();
  const std::array backends = {make_onednn_backend(on_two_threads),
                               make_onednn_backend(on_two_threads)};
  const Arrays expected = trial.run(*backends[0]);
  std::array<Arrays, 2> results;
#pragma omp parallel for num_threads(2)
  for (int index = 0; index < 2; ++index) results[index] = trial.run(*backends[index]);
  for (const Arrays& result : results) CHECK(mismatch(result, expected, no_rounding) == "");
}

TEST_CASE("executor: several threads each run a backend of their own at once") {
  const Trial trial = one_sample();
  const auto run = [&] { return trial.run(*make_onednn_backend(on_two_threads)); };
  const Arrays expected = run();
  std::array<std::future<Arrays>, 3> results;
  for (auto& result : results) result = std::async(std::launch::async, run);
  for (auto& result : results) CHECK(mismatch(result.get(), expected, no_rounding) == "");
}

/// Zeros, or an error for the rows from one on.
struct FailingFeed : Feed {
  const Program& program;
  int64_t first_bad_row;

  FailingFeed(const Program& fed, int64_t row) : program(fed), first_bad_row(row) {}

  void fill(size_t input, int64_t first, int64_t count, void* destination) const override {
    const TensorType& type = program.inputs()[input].type;
    if (first + count > first_bad_row) throw Error("a bad row");
    std::fill_n(static_cast<float*>(destination), count * type.elements() / type.shape[0].size, 0);
  }
};

TEST_CASE("executor: a failure on one thread ends the step on all, and the next step is right") {
  const Trial trial(model_of(R"(["batch", 30, 5])", R"({"op": "lstm", "hidden_size": 64})"),
                    Mode::inference, 2);
  const auto backend = make_onednn_backend({.threads = 4, .split_small_work = true});
  const auto program =
      backend->compile(forward_step(trial.network.graph, trial.network.graph.outputs));
  for (const auto& [name, values] : trial.variables) backend->write(name, values);
  const Arrays expected = program->run(trial.inputs);
  for (int round = 0; round < 10; ++round) {
    CHECK_THROWS_WITH(program->run(FailingFeed(*program, round % 2)),
                      doctest::Contains("a bad row"));
    CHECK(mismatch(program->run(trial.inputs), expected, no_rounding) == "");
  }
}

/// A floating-point mode that is unlike the default in each way, for a scope.
struct OddFloatMode {
  std::fenv_t usual{};

  OddFloatMode() {
    std::fegetenv(&usual);
    std::fesetround(FE_UPWARD);
#if defined(__x86_64__)
    _MM_SET_DENORMALS_ZERO_MODE(_MM_DENORMALS_ZERO_ON);
    _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
#endif
  }
  ~OddFloatMode() { std::fesetenv(&usual); }
};

TEST_CASE("executor: the caller's rounding changes no result, and stays") {
  const Trial trial = one_sample();
  const Arrays expected = trial.run(*make_onednn_backend(on_two_threads));
  const OddFloatMode mode;
  CHECK(mismatch(trial.run(*make_onednn_backend(on_two_threads)), expected, no_rounding) == "");
  CHECK(std::fegetround() == FE_UPWARD);
}

/// The activation of a layer whose weights are 0, and whose biases are the values over and over.
Array activated(const std::string& layer, const std::string& op, const std::vector<float>& values) {
  Trial trial(
      model_of(R"(["batch", 40, 40])",
               fmt::format(R"({{"name": "layer", {}}}, {{"name": "y", "op": "{}"}})", layer, op)),
      Mode::inference, 1);
  std::ranges::fill(trial.variables.at("layer.weight").floats(), 0.F);
  const std::span<float> bias = trial.variables.at("layer.bias").floats();
  for (size_t index = 0; index < bias.size(); ++index) bias[index] = values[index % values.size()];
  return trial.run(*make_onednn_backend(on_two_threads)).at("y");
}

TEST_CASE("executor: fused activations are exact at infinities and keep a NaN, in any float mode") {
  constexpr float inf = std::numeric_limits<float>::infinity();
  constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  const std::vector<float> inputs = {-inf, inf, nan, -0x1p127F, 0};
  const std::map<std::string, std::vector<float>> outputs = {{"relu", {0, inf, nan, 0, 0}},
                                                             {"tanh", {-1, 1, nan, -1, 0}},
                                                             {"sigmoid", {0, 1, nan, 0, 0.5F}}};
  // Each with the elements from one of its channels to the next.
  const std::map<std::string, int64_t> layers = {
      {R"("op": "linear", "out_features": 35)", 1},
      {R"("op": "conv1d", "out_channels": 35, "kernel_size": 2)", 39}};
  for (const bool is_odd : {false, true}) {
    std::optional<OddFloatMode> mode;
    if (is_odd) mode.emplace();
    for (const auto& [layer, channel_stride] : layers) {
      for (const auto& [op, wanted] : outputs) {
        const Array y = activated(layer, op, inputs);
        int64_t wrong = 0;
        for (int64_t index = 0; index < y.size(); ++index) {
          const float right = wanted[index / channel_stride % wanted.size()];
          wrong += std::isnan(right) ? !std::isnan(y.at(index)) : y.at(index) != right;
        }
        CHECK_MESSAGE(wrong == 0, fmt::format("{} after {}, odd mode: {}", op, layer, is_odd));
      }
    }
  }
}

}  // namespace
}  // namespace dagweft::test
