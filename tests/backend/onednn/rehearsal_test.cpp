#include <dagweft/backend/rehearsal.hpp>

#include <doctest/doctest.h>

#include <algorithm>

#include <dagweft/tests/backend/onednn/schedules.hpp>

namespace dagweft::test {
namespace {

/// Feeds a trial's inputs.
struct TrialFeed : Feed {
  TrialFeed(const Program& fed, const Arrays& values) : program(fed), arrays(values) {}

  void fill(size_t input, int64_t first, int64_t count, void* destination) const override {
    std::ranges::copy(arrays.at(program.inputs()[input].name).rows(first, count),
                      static_cast<std::byte*>(destination));
  }

  const Program& program;
  const Arrays& arrays;
};

/// Rehearses the trial, and checks that it gives the bits of a real run.
Rehearsal rehearse_trial(const Trial& trial, int threads) {
  const BackendOptions options{.threads = threads, .split_small_work = true};
  const Arrays expected = trial.run(*make_onednn_backend(options));
  const auto backend = make_onednn_backend(options);
  const auto program = backend->compile(trial.graph([](auto&, auto&) { return true; }));
  for (const auto& [name, values] : trial.variables) backend->write(name, values);
  Rehearsal rehearsal = program->rehearse(TrialFeed(*program, trial.inputs));
  for (size_t index = 0; index < program->outputs().size(); ++index)
    CHECK(std::ranges::equal(program->output(index),
                             expected.at(program->outputs()[index].name).bytes()));
  CHECK(rehearsal.kernel_seconds.size() == program->report().kernels.size());
  return rehearsal;
}

TEST_CASE("rehearsal: threads that take turns compute the same step") {
  const Trial trial(model_of(R"(["batch", 16, 8, 8])", R"(
      {"op": "conv2d", "out_channels": 16, "kernel_size": 3, "padding": 1}, {"op": "batch_norm"},
      {"op": "tanh"}, {"op": "flatten"}, {"op": "linear", "out_features": 32})"),
                    Mode::training, 16);
  for (const int threads : {1, 3, 16}) {
    CAPTURE(threads);
    std::vector<double> busy(threads);
    int64_t written = 0;
    for (const Rehearsal::Stage& stage : rehearse_trial(trial, threads).stages) {
      REQUIRE(std::ssize(stage.shares) == threads);
      for (int thread = 0; thread < threads; ++thread) {
        const Rehearsal::Share& share = stage.shares[thread];
        CHECK(share.serial_seconds <= share.seconds);
        busy[thread] += share.seconds - share.serial_seconds;
      }
      for (const Rehearsal::Touch& touch : stage.touches) written += touch.written * touch.bytes;
    }
    CHECK(std::ranges::min(busy) > 0);
    // At least the convolution's result, and the gradients of the input and of the matrix.
    CHECK(written >= 4 * (2 * 16 * 1024 + 32 * 1024));
  }
}

TEST_CASE("rehearsal: a lookup touches only as much of its table as it copies") {
  const Trial trial(parse_json({"model.json", R"({
      "inputs": {"x": {"shape": ["batch"], "dtype": "int32"}},
      "nodes": [{"op": "embedding", "num_embeddings": 4096, "embedding_dim": 16}]})"}),
                    Mode::inference, 8, {{"x", Object{{"range", Json::List{0, 4095}}}}});
  int64_t bytes = 0;
  for (const Rehearsal::Stage& stage : rehearse_trial(trial, 2).stages) {
    for (const Rehearsal::Touch& touch : stage.touches) bytes += touch.bytes;
  }
  CHECK(bytes >= 2 * 8 * 16 * 4);
  CHECK(bytes < 3 * 8 * 16 * 4);
}

TEST_CASE("rehearsal: a recurrence that is cut within a sample has a barrier for each time step") {
  const auto barriers = [](const std::string& times) {
    const Trial trial(
        model_of(R"(["batch", )" + times + ", 8]", R"({"op": "gru", "hidden_size": 48})"),
        Mode::inference, 1);
    const auto backend = make_onednn_backend({.threads = 2, .split_small_work = true});
    const auto program = backend->compile(trial.graph([](auto&, auto&) { return true; }));
    int64_t count = 0;
    for (const Rehearsal::Stage& stage :
         program->rehearse(TrialFeed(*program, trial.inputs)).stages)
      count += stage.barriers;
    return count;
  };
  CHECK(barriers("12") - barriers("5") == 7);
}

}  // namespace
}  // namespace dagweft::test
