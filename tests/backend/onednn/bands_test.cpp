// Convolutions and recurrences with too few samples, or too heavy weights, to share out by samples.

#include <doctest/doctest.h>
#include <fmt/ranges.h>

#include <random>

#include <dagweft/backend/onednn/kernels/isa.hpp>
#include <dagweft/tests/backend/onednn/schedules.hpp>

namespace dagweft::test {
namespace {

/// Also with a guard after each buffer, and twice over for the same bits.
void check_bands(const Trial& trial, const std::vector<int>& thread_counts = {2, 3, 16}) {
  const Arrays expected = trial.run(*make_reference_backend());
  for (const int threads : thread_counts) {
    CAPTURE(threads);
    BackendOptions options{
        .threads = threads, .poison_dead_buffers = true, .split_small_work = true};
    const Arrays first = trial.run(*make_onednn_backend(options));
    CHECK(mismatch(first, expected, rounding) == "");
    options.reuse_buffers = false;
    CHECK(mismatch(trial.run(*make_onednn_backend(options)), first, no_rounding) == "");
  }
}

int banded_kernels(const Trial& trial) {
  return uses(trial, {.threads = 2, .split_small_work = true}, "bands+");
}

TEST_CASE("bands: each pass of a convolution is cut by lines, channels or groups") {
  for (const auto& [shape, node, batch] : std::vector<std::tuple<std::string, std::string, int>>{
           {"17, 30, 30", R"("conv2d", "out_channels": 18, "kernel_size": 2)", 1},
           {"16, 21, 9", R"("conv2d", "out_channels": 33, "kernel_size": 3, "stride": 2)", 3},
           {"20, 90", R"("conv1d", "out_channels": 16, "kernel_size": 5, "padding": 2)", 1},
           {"16, 6, 5, 4", R"("conv3d", "out_channels": 16, "kernel_size": 2, "padding": 1)", 1},
           {"40, 4, 4", R"("conv2d", "out_channels": 150, "kernel_size": 3, "stride": 2)", 3},
           {"64, 3, 3", R"("conv2d", "out_channels": 128, "kernel_size": 2, "groups": 4)", 1},
           {"48, 3, 2", R"("conv_transpose2d", "out_channels": 35, "kernel_size": 4, "stride": 2)",
            1}}) {
    CAPTURE(node);
    const Trial trial(model_of(R"(["batch", )" + shape + "]", R"({"op": )" + node + "}"),
                      Mode::training, batch);
    // Without AVX-512, the weight gradient of a volume is not oneDNN's. Nor is ever the input's
    // gradient of a strided convolution of a large image.
    const bool has_own_kernel =
        (node.starts_with(R"("conv3d")") && !onednn::has_avx512()) || shape == "16, 21, 9";
    CHECK(banded_kernels(trial) == (has_own_kernel ? 2 : 3));
    check_bands(trial);
  }
}

TEST_CASE("bands: convolutions of any geometry") {
  std::mt19937 random(2);
  const auto pick = [&](const Sizes& choices) { return choices[random() % choices.size()]; };
  int banded = 0;
  constexpr int turns = 30;
  for (int turn = 0; turn < turns; ++turn) {
    const int64_t groups = pick({1, 1, 1, 3, 32});
    const int64_t inputs = groups * (groups == 32 ? 1 : pick({9, 16, 35}));
    const int64_t outputs = groups * (groups == 32 ? 1 : pick({9, 16, 35}));
    const Sizes kernel = {pick({1, 2, 3, 5}), pick({2, 3})};
    const Sizes dilation = {pick({1, 1, 2}), 1};
    const int64_t reach = (kernel[0] - 1) * dilation[0];
    const Sizes padding = {pick({0, reach / 2, reach, reach + 2}), pick({0, 1})};
    const std::string node = fmt::format(
        R"({{"op": "conv2d", "out_channels": {}, "groups": {}, "kernel_size": {}, "stride": {}, "dilation": {}, "padding": {}}})",
        outputs, groups, kernel, Sizes{pick({1, 2, 3}), pick({1, 2})}, dilation, padding);
    const std::string shape =
        fmt::format(R"(["batch", {}, {}, {}])", inputs, reach + pick({1, 4, 13}), pick({3, 8}));
    INFO(node, " on ", shape);
    const Trial trial(model_of(shape, node), Mode::training, pick({1, 1, 3}));
    banded += banded_kernels(trial);
    check_bands(trial, {2, 5});
  }
  CHECK(banded > turns);
}

TEST_CASE("bands: a convolution keeps its bias, residual sum and relu") {
  for (const std::string shape : {R"(["batch", 40, 2, 3])", R"(["batch", 40, 30, 31])"}) {
    CAPTURE(shape);
    const Trial trial(model_of(shape, R"(
        {"name": "mixed", "op": "conv2d", "out_channels": 40, "kernel_size": [3, 1], "padding": [1, 0]},
        {"op": "add", "inputs": ["mixed", "x"]}, {"op": "relu"})"),
                      Mode::inference, 3);
    CHECK(banded_kernels(trial) == 1);
    check_bands(trial);
  }
}

TEST_CASE("bands: bf16 is within its own rounding") {
  for (const std::string shape : {R"(["batch", 48, 3, 3])", R"(["batch", 16, 31, 30])"}) {
    CAPTURE(shape);
    const Trial trial(
        model_of(shape, R"({"op": "conv2d", "out_channels": 40, "kernel_size": 3, "stride": 2})"),
        Mode::training, 3);
    const auto rounded = make_onednn_backend({.threads = 2,
                                              .precision = Precision::bf16,
                                              .poison_dead_buffers = true,
                                              .split_small_work = true});
    CHECK(mismatch(trial.run(*rounded), trial.run(*make_reference_backend()), 0x1p-6) == "");
  }
}

TEST_CASE("bands: large weights are packed by all threads") {
  // The first has few enough places for bands. In the second, samples share one packed copy.
  for (const int batch : {2, 192}) {
    CAPTURE(batch);
    const Trial trial(model_of(R"(["batch", 272, 2, 4])",
                               R"({"op": "conv2d", "out_channels": 256, "kernel_size": [2, 4]})"),
                      Mode::training, batch);
    CHECK(banded_kernels(trial) == (batch == 2 ? 3 : 1));
    const Arrays alone = trial.run(*make_onednn_backend({.threads = 1}));
    for (const int threads : {2, 3}) {
      const auto backend = make_onednn_backend(
          {.threads = threads, .poison_dead_buffers = true, .split_small_work = true});
      CHECK(mismatch(trial.run(*backend), alone, rounding) == "");
    }
  }
}

TEST_CASE("bands: a recurrence is cut by hidden units") {
  for (const std::string node :
       {R"("rnn", "hidden_size": 33)", R"("gru", "hidden_size": 70)",
        R"("lstm", "hidden_size": 128)",
        R"("lstm", "hidden_size": 41, "num_layers": 2, "bidirectional": true)"}) {
    CAPTURE(node);
    const Json model = model_of(R"(["batch", 4, 3])", R"({"op": )" + node + "}");
    const Trial trial(model, Mode::training, 1);
    CHECK(banded_kernels(trial) >= 2);
    check_bands(trial);
    check_bands({model, Mode::training, 3}, {6});
    check_bands({model, Mode::inference, 2}, {4});
  }
}

}  // namespace
}  // namespace dagweft::test
