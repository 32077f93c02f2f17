// Our own convolutions and pooling, at the sizes where their kernels change course.

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include <dagweft/backend/onednn/kernels/convert.hpp>
#include <dagweft/backend/onednn/kernels/winograd.hpp>
#include <dagweft/tests/backend/onednn/schedules.hpp>

namespace dagweft::test {
namespace {

/// The shape of a sample, the nodes and the batch size.
using Layers = std::vector<std::tuple<std::string, std::string, int>>;

std::vector<int> thread_counts() { return {1, 2, 3, 16}; }

Trial trial_of(const std::string& sample, const std::string& nodes, int batch) {
  return {model_of(R"(["batch", )" + sample + "]", nodes), Mode::training, batch};
}

int kernels_named(const Trial& trial, std::string_view name, const BackendOptions& options = {}) {
  const Graph graph = trial.graph([](const Graph&, const Node&) { return true; });
  const ProgramReport report = make_onednn_backend(options)->compile(graph)->report();
  return static_cast<int>(std::ranges::count(report.kernels, name, &KernelReport::name));
}

TEST_CASE("schedule: Winograd equals direct convolution, at odd sizes and any padding") {
  for (const std::string padding : {"0", "1", "2", "[3, 1]"}) {
    CAPTURE(padding);
    const Trial trial(
        model_of(R"(["batch", 17, 13, 10])",
                 R"({"op": "conv2d", "out_channels": 20, "kernel_size": 3, "padding": )" + padding +
                     "}"),
        Mode::training, 7);
    REQUIRE(uses(trial, {.threads = 3, .split_small_work = true}, "winograd"));
    check_every_schedule(trial, thread_counts());
  }
}

TEST_CASE("schedule: Winograd shares out bands of channels, or one image's tiles") {
  const auto check = [](const std::string& shape, int outputs, int64_t batch) {
    const Trial trial(
        model_of(
            shape,
            fmt::format(R"({{"op": "conv2d", "out_channels": {}, "kernel_size": 3, "padding": 1}})",
                        outputs)),
        Mode::training, batch);
    REQUIRE(uses(trial, {.threads = 3, .split_small_work = true}, "winograd"));
    check_every_schedule(trial, thread_counts());
  };
  check(R"(["batch", 67, 7, 6])", 80, 3);
  check(R"(["batch", 64, 11, 15])", 65, 1);
  check(R"(["batch", 16, 39, 30])", 17, 1);
}

TEST_CASE("schedule: Winograd on signals, and with dilation") {
  for (const auto& [shape, node, batch] : std::vector<std::tuple<std::string, std::string, int>>{
           {"33, 61", R"("conv1d", "out_channels": 35, "padding": 1)", 6},
           {"40, 150", R"("conv1d", "out_channels": 32, "dilation": 5, "padding": 13)", 2},
           {"70, 47", R"("conv1d", "out_channels": 64, "dilation": 2)", 2},
           {"16, 23, 25", R"("conv2d", "out_channels": 18, "dilation": [2, 3], "padding": [2, 1])",
            3}}) {
    CAPTURE(node);
    const Trial trial(
        model_of(R"(["batch", )" + shape + "]", R"({"kernel_size": 3, "op": )" + node + "}"),
        Mode::training, batch);
    REQUIRE(uses(trial, {.threads = 3, .split_small_work = true}, "winograd"));
    check_every_schedule(trial, thread_counts());
  }
}

TEST_CASE("schedule: Winograd on volumes, with filters of any depth") {
  for (const auto& [sample, settings, batch] : Layers{
           {"17, 5, 7, 8", R"("out_channels": 18, "kernel_size": 3, "padding": 1)", 3},
           {"16, 11, 14, 10", R"("out_channels": 16, "kernel_size": 3, "dilation": [2, 1, 1])", 1},
           {"16, 3, 8, 12", R"("out_channels": 20, "kernel_size": [1, 3, 3], "padding": 1)", 3},
           {"16, 6, 8, 8", R"("out_channels": 16, "kernel_size": [4, 3, 3], "padding": 1)", 5},
           {"64, 3, 8, 7", R"("out_channels": 65, "kernel_size": 3, "padding": 1)", 1}}) {
    CAPTURE(settings);
    const Trial trial = trial_of(sample, R"({"op": "conv3d", )" + settings + "}", batch);
    REQUIRE(uses(trial, {.threads = 1}, "winograd") > 0);
    check_every_schedule(trial, thread_counts());
  }
}

TEST_CASE("schedule: Winograd with a stride, and with other numbers of taps") {
  struct Case {
    const char* op;
    const char* sample;
    int batch;
    int outputs;
    const char* kernel_size;
    const char* stride;
    const char* padding;
    const char* dilation = "1";
  };
  for (const Case& each :
       std::vector<Case>{{"conv2d", "16, 16, 15", 12, 16, "4", "2", "1"},
                         {"conv2d", "31, 15, 16", 18, 32, "3", "2", "1"},
                         {"conv2d", "16, 20, 19", 32, 15, "5", "2", "0"},
                         {"conv2d", "16, 12, 23", 17, 16, "[5, 6]", "[3, 2]", "[2, 3]"},
                         {"conv2d", "16, 9, 10", 5, 16, "5", "1", "2"},
                         {"conv2d", "16, 12, 16", 7, 31, "[5, 4]", "1", "[1, 3]", "[1, 2]"},
                         {"conv2d", "64, 8, 8", 13, 64, "4", "2", "1"},
                         {"conv2d", "64, 7, 8", 28, 64, "3", "2", "1"},
                         {"conv_transpose2d", "16, 8, 7", 14, 16, "5", "2", "1"},
                         {"conv1d", "32, 161", 2, 31, "5", "1", "4"},
                         {"conv1d", "32, 257", 3, 32, "9", "3", "2"},
                         {"conv3d", "16, 3, 16, 16", 5, 16, "[2, 4, 4]", "[1, 2, 2]", "1"}}) {
    const std::string node = fmt::format(
        R"({{"op": "{}", "out_channels": {}, "kernel_size": {}, "stride": {}, "padding": {},
             "dilation": {}}})",
        each.op, each.outputs, each.kernel_size, each.stride, each.padding, each.dilation);
    CAPTURE(node);
    const Trial trial = trial_of(each.sample, node, each.batch);
    CHECK(uses(trial, {.threads = 3, .split_small_work = true}, "winograd") == 3);
    check_every_schedule(trial, {1, 3, 16});
  }
}

TEST_CASE("schedule: Winograd multiplies any number of tiles and channels") {
  for (int tiles = 13; tiles <= 20; ++tiles) {
    CAPTURE(tiles);
    const std::string node =
        fmt::format(R"({{"op": "conv2d", "out_channels": {}, "kernel_size": 3, "padding": 1}})",
                    16 + 9 * (tiles - 13));
    const Trial trial = trial_of(fmt::format("{}, 4, {}", tiles + 4, 4 * tiles), node, 5);
    REQUIRE(uses(trial, {.threads = 1}, "winograd") == 3);
    check_every_schedule(trial, {1, 3, 16});
  }
}

TEST_CASE("winograd: a bfloat16 image is transformed as its floats are") {
  using namespace onednn;
  Tiling tiling{.channels = 21, .down = {7, 2, 1}, .across = {5, 2, 1}};
  // Small whole numbers are exact in bfloat16.
  std::vector<float> image(tiling.image_elements());
  for (size_t index = 0; index < image.size(); ++index)
    image[index] = static_cast<float>(index % 97) - 40;
  std::vector<uint16_t> halves(image.size());
  narrow(DType::bfloat16, image.data(), std::ssize(image), halves.data());
  const auto transformed = [&](DType dtype, const void* elements) {
    const PointMatrices shape = PointMatrices::of_shape(36, 4, tiling.channels);
    std::vector<float> points(shape.floats());
    tiling.dtype = dtype;
    transform_inputs(tiling, elements, {shape.in(points.data()), 0});
    return points;
  };
  CHECK(transformed(DType::bfloat16, halves.data()) == transformed(DType::float32, image.data()));
}

TEST_CASE("schedule: Winograd reads activations that are kept as bf16") {
  for (const auto& [sample, channels] : {std::pair("17, 15, 14", 19), std::pair("64, 7, 8", 80)}) {
    const std::string layer = fmt::format(
        R"({{"op": "conv2d", "out_channels": {}, "kernel_size": 3, "padding": 1}})", channels);
    const Trial trial = trial_of(sample, fmt::format("{0}, {0}", layer), 4);
    const Arrays exact = trial.run(*make_onednn_backend());
    for (const int threads : {1, 3, 16}) {
      const BackendOptions options = strict_options(threads, Precision::bf16);
      CHECK(mismatch(trial.run(*make_onednn_backend(options)), exact, 0x1p-7) == "");
      if (threads == 16) continue;  // So many take these small images directly.
      CHECK(kernels_named(trial, "to_bf16", options) == (has_native_bf16() ? 1 : 0));
      CHECK(kernels_named(trial, "from_bf16", options) == 0);
    }
  }
}

TEST_CASE("schedule: an input of a few channels, in either layout and in several strips") {
  for (
      const auto& [sample, nodes, batch] : Layers{
          {"1, 45, 37", R"({"op": "conv2d", "out_channels": 33, "kernel_size": 3, "padding": 4})",
           3},
          {"3, 90, 61",
           R"({"op": "conv2d", "out_channels": 64, "kernel_size": 7, "stride": 2, "padding": 3})",
           1},
          {"2, 2500",
           R"({"op": "conv1d", "out_channels": 50, "kernel_size": 5, "dilation": 3, "padding": 2})",
           2},
          {"2, 9, 13, 12",
           R"({"op": "conv3d", "out_channels": 5, "kernel_size": [3, 2, 3], "padding": 1},
               {"op": "conv3d", "out_channels": 16, "kernel_size": 2, "stride": [1, 2, 3]})",
           2}}) {
    CAPTURE(nodes);
    check_every_schedule(trial_of(sample, nodes, batch), thread_counts());
  }
}

TEST_CASE("schedule: our convolutions apply relu") {
  const std::string layer =
      R"({"op": "conv2d", "out_channels": 17, "kernel_size": 3, "padding": 1}, {"op": "relu"})";
  const Trial trial = trial_of("3, 8, 11", fmt::format("{0}, {0}", layer), 4);
  CHECK(kernels_named(trial, "convolution+relu") == 2);
  check_every_schedule(trial, thread_counts());
}

TEST_CASE("schedule: max pooling keeps its winners only in place of its input") {
  for (const auto& [nodes, found_again] : std::vector<std::pair<std::string, int>>{
           {R"({"op": "max_pool2d", "kernel_size": 2})", 0},
           {R"({"op": "max_pool2d", "kernel_size": 3, "stride": 2, "padding": 1})", 0},
           {R"({"op": "max_pool2d", "kernel_size": 2, "stride": 3})", 0},
           {R"({"op": "max_pool2d", "kernel_size": 3, "stride": 1, "padding": 1})", 1},
           {R"({"op": "tanh"}, {"op": "max_pool2d", "kernel_size": 2})", 1}}) {
    CAPTURE(nodes);
    const Trial trial = trial_of("19, 9, 11", nodes, 3);
    CHECK(kernels_named(trial, "window_argmax") == found_again);
    check_every_schedule(trial, thread_counts());
  }
}

}  // namespace
}  // namespace dagweft::test
