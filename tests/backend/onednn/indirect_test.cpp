// Convolutions of narrow groups, and strided ones, which the indirect kernels run.

#include <doctest/doctest.h>

#include <random>

#include <dagweft/tests/ops/trial.hpp>

namespace dagweft::test {
namespace {

/// A convolution or a transposed one, over up to three axes, with any stride, padding and dilation.
Json random_convolution(std::mt19937& random, int64_t inputs, int64_t outputs, int64_t groups) {
  const auto between = [&](int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random() % (high - low + 1));
  };
  const int64_t axes = between(1, 3);
  Json::List shape = {"batch", inputs};
  Json::List kernel, stride, padding, dilation;
  for (int64_t axis = 0; axis < axes; ++axis) {
    shape.emplace_back(axes == 1 ? between(40, 150) : between(13, 15) - 3 * axes + axis % 2);
    kernel.emplace_back(between(axis == 0 ? 2 : 1, 5 - axes));
    stride.emplace_back(between(groups == 1 && axis == 0 ? 2 : 1, axes == 1 ? 3 : 2));
    padding.emplace_back(between(0, 2));
    dilation.emplace_back(between(1, 2));
  }
  const std::string op = between(0, 3) == 0 && axes < 3 ? "conv_transpose" : "conv";
  const Object node = {{"op", op + std::to_string(axes) + "d"},
                       {"out_channels", outputs},
                       {"groups", groups},
                       {"kernel_size", kernel},
                       {"stride", stride},
                       {"padding", padding},
                       {"dilation", dilation}};
  return Object{{"inputs", Object{{"x", Object{{"shape", shape}}}}},
                {"nodes", Json::List(1, node)}};
}

void check_on_any_threads(const Json& model) {
  INFO(to_string(model));
  const Trial trial(model, Mode::training, 2);
  const Arrays expected = trial.run(*make_reference_backend());
  for (const int threads : {1, 2, 3, 16}) {
    const BackendOptions options{.threads = threads,
                                 .reuse_buffers = threads != 2,
                                 .poison_dead_buffers = threads == 3,
                                 .split_small_work = true};
    CHECK(mismatch(trial.run(*make_onednn_backend(options)), expected, 2e-5) == "");
  }
}

TEST_CASE("ops: narrow groups of any width equal the reference") {
  std::mt19937 random(1);
  for (int64_t width = 2; width < 16; ++width) {
    for (const int64_t groups : {int64_t{2}, 1 + 32 / width}) {
      check_on_any_threads(random_convolution(random, groups * width, groups * width, groups));
    }
  }
}

TEST_CASE("ops: strided convolutions of any width equal the reference") {
  std::mt19937 random(2);
  for (const int64_t channels : {9, 12, 16, 17, 24, 32, 40, 48, 55, 64, 70, 80, 100}) {
    check_on_any_threads(random_convolution(random, channels, 11, 1));
  }
}

}  // namespace
}  // namespace dagweft::test
