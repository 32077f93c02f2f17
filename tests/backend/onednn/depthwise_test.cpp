#include <doctest/doctest.h>
#include <fmt/format.h>

#include <dagweft/tests/backend/onednn/schedules.hpp>

namespace dagweft::test {
namespace {

TEST_CASE("depthwise: sliding filters equal the reference at every edge") {
  std::mt19937 random(1);
  const auto pick = [&](const Sizes& choices) { return choices[random() % choices.size()]; };
  for (int round = 0; round < 36; ++round) {
    const int64_t taps = 3 + round % 3 * 2;
    const int64_t stride = 1 + round / 3 % 2;
    const int64_t channels = pick({16, 17, 40});
    const int64_t padding = pick({0, 1, taps / 2, taps + 1});
    const int64_t height = pick({1, 2, 3, 5, 7});
    const std::string shape = fmt::format(R"(["batch", {}, {}, {}])", channels,
                                          height + pick({0, 3}), taps + pick({0, 1, 6}));
    const std::string node = fmt::format(
        R"({{"op": "conv2d", "out_channels": {0}, "groups": {0}, "kernel_size": [{1}, {2}],
            "stride": [{3}, {4}], "padding": [{5}, {6}], "bias": {7}}})",
        channels, height, taps, pick({1, 2}), stride, pick({0, 2}), padding, round % 5 < 3);
    INFO(shape, node);
    const Trial trial(model_of(shape, node), Mode::training, 2);
    const BackendOptions options{
        .threads = 1 + round % 2, .poison_dead_buffers = true, .split_small_work = true};
    CHECK(uses(trial, options, "dw") == 0);
    CHECK(mismatch(trial.run(*make_onednn_backend(options)), trial.run(*make_reference_backend()),
                   rounding) == "");
  }
}

}  // namespace
}  // namespace dagweft::test
