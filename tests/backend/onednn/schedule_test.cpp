// Results must not depend on how work is cut, shared, recomputed or rounded.

#include <doctest/doctest.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

#include <dagweft/ir/passes/step.hpp>
#include <dagweft/tests/backend/onednn/schedules.hpp>

namespace dagweft::test {
namespace {

TEST_CASE("schedule: no convolution of a signal falls to oneDNN's general code") {
  for (const std::string settings :
       {R"("kernel_size": 64, "padding": 32)", R"("kernel_size": 5, "groups": 32)",
        R"("kernel_size": 3, "stride": 2, "groups": 32)"}) {
    CAPTURE(settings);
    const Trial trial(model_of(R"(["batch", 32, 200])",
                               R"({"op": "conv1d", "out_channels": 64, )" + settings + "}"),
                      Mode::training, 4);
    CHECK_FALSE(uses(trial, {}, "ref"));
    CHECK_FALSE(uses(trial, {}, "gemm:"));
  }
}

TEST_CASE("schedule: rounds hold a part of the activations, and give the same result") {
  const Trial trial(model_of(R"(["batch", 64, 256])", R"({"op": "layer", "repeat": 3})",
                             R"("blocks": {"layer": {"nodes": [
                                  {"op": "linear", "out_features": 1024}, {"op": "gelu"},
                                  {"op": "linear", "out_features": 256}, {"op": "layer_norm"}]}}, )"),
                    Mode::training, 33);
  const Graph graph = trial.graph([](const Graph&, const Node&) { return true; });
  const BackendOptions whole = {.threads = 2};
  const BackendOptions in_rounds = {.threads = 2, .tuning = {.round_mb = 2}};
  const auto arena_bytes = [&](const BackendOptions& options) {
    return make_onednn_backend(options)->compile(graph)->report().arena_bytes;
  };
  CHECK(3 * arena_bytes(in_rounds) < 2 * arena_bytes(whole));
  CHECK(mismatch(trial.run(*make_onednn_backend(in_rounds)), trial.run(*make_onednn_backend(whole)),
                 rounding) == "");
}

TEST_CASE("schedule: convolutions of any geometry") {
  std::mt19937 random(1);
  const auto pick = [&](const Sizes& choices) { return choices[random() % choices.size()]; };
  for (int turn = 0; turn < 80; ++turn) {
    const int64_t axes = pick({1, 1, 2, 2, 3});
    const int64_t groups = pick({1, 1, 2, 19});
    const int64_t inputs = groups * (groups == 19 ? 1 : pick({1, 3, 17}));
    const int64_t outputs = groups * pick({1, 1, 2});
    const bool transposed = random() % 4 == 0;
    Sizes lengths, kernel, stride, dilation, padding;
    for (int64_t axis = 0; axis < axes; ++axis) {
      kernel.push_back(pick({1, 2, 3, axes == 1 ? 40 : 4}));
      stride.push_back(pick({1, 1, 2, 3}));
      dilation.push_back(pick({1, 1, 2, 5 - axes}));
      const int64_t reach = (kernel.back() - 1) * dilation.back();
      padding.push_back(pick({0, reach / 2, transposed ? 0 : reach + 1}));
      lengths.push_back((transposed ? 0 : std::max<int64_t>(reach - 2 * padding.back(), 0)) +
                        pick({1, 2, 7 - axes}));
    }
    const std::string node = fmt::format(
        R"({{"op": "conv{}{}d", "out_channels": {}, "groups": {}, "kernel_size": {}, "stride": {}, "dilation": {}, "padding": {}}})",
        transposed ? "_transpose" : "", axes, outputs, groups, kernel, stride, dilation, padding);
    const std::string shape = fmt::format(R"(["batch", {}, {}])", inputs, fmt::join(lengths, ", "));
    INFO(node, " on ", shape);
    check_every_schedule({model_of(shape, node), Mode::training, pick({1, 2})});
  }
}

TEST_CASE("schedule: one sample is shared out within windows and recurrences") {
  check_every_schedule({model_of(R"(["batch", 5, 41, 43])",
                                 R"({"op": "interpolate", "scale_factor": 2, "mode": "bilinear"},
      {"op": "avg_pool2d", "kernel_size": 3}, {"op": "pad", "pad": [1, -1, 2, 0]}, {"op": "flip", "dims": [2]})"),
                        Mode::training, 1});
  check_every_schedule(
      {model_of(R"(["batch", 2, 3])", R"({"op": "gru", "hidden_size": 300})"), Mode::training, 1});
}

TEST_CASE("schedule: convolutions to and from a few channels") {
  for (
      const std::string node :
      {R"("conv2d", "out_channels": 3, "kernel_size": [3, 2], "dilation": [1, 2], "padding": [3, 0])",
       R"("conv_transpose2d", "out_channels": 3, "kernel_size": 4, "stride": 2, "padding": 1)",
       R"("conv_transpose2d", "out_channels": 9, "kernel_size": 2, "stride": 3, "output_padding": 2)",
       R"("conv_transpose2d", "out_channels": 1, "kernel_size": 3)"}) {
    CAPTURE(node);
    for (const int batch : {1, 4})
      check_every_schedule(
          {model_of(R"(["batch", 17, 9, 7])", R"({"op": )" + node + "}"), Mode::training, batch});
  }
}

TEST_CASE("schedule: depthwise filters of any width, stride and rank") {
  check_every_schedule(
      {model_of(
           R"(["batch", 19, 9, 11])",
           R"({"op": "conv2d", "out_channels": 19, "groups": 19, "kernel_size": [3, 5], "stride": [2, 1], "padding": [1, 2]})"),
       Mode::training, 5});
  check_every_schedule(
      {model_of(
           R"(["batch", 18, 30])",
           R"({"op": "conv1d", "out_channels": 18, "groups": 18, "kernel_size": 16, "padding": 7})"),
       Mode::training, 3});
  check_every_schedule(
      {model_of(
           R"(["batch", 6, 40])",
           R"({"op": "conv1d", "out_channels": 6, "groups": 6, "kernel_size": 3, "dilation": 4, "padding": 9})"),
       Mode::training, 5});
  check_every_schedule(
      {model_of(
           R"(["batch", 3, 4, 5, 6])",
           R"({"op": "conv3d", "out_channels": 3, "groups": 3, "kernel_size": 3, "padding": 1})"),
       Mode::training, 2});
}

TEST_CASE("schedule: a large mask is the same in any layout, and when backward draws it again") {
  check_every_schedule(
      {model_of(
           R"(["batch", 2, 91, 90])",
           R"({"op": "conv2d", "out_channels": 11, "kernel_size": 1}, {"op": "dropout", "p": 0.3})"),
       Mode::training, 6});
}

TEST_CASE("schedule: a matrix divided by columns") {
  for (const std::string width : {"1040", "1003"}) {
    check_every_schedule({model_of(R"(["batch", 530])", R"({"op": "linear", "out_features": )" +
                                                            width + R"(}, {"op": "tanh"})"),
                          Mode::training, 3});
  }
}

TEST_CASE("schedule: sums over many slices, and operands that repeat within a sample") {
  check_every_schedule(
      {model_of(R"(["batch", 9])",
                R"({"op": "linear", "out_features": 21}, {"op": "batch_norm"}, {"op": "tanh"})"),
       Mode::training, 301});
  check_every_schedule(
      {model_of(
           R"(["batch", 6, 23, 19])",
           R"({"op": "conv2d", "out_channels": 12, "kernel_size": 2}, {"op": "group_norm", "num_groups": 3})"),
       Mode::training, 5});
  check_every_schedule(
      {model_of(R"(["batch", 4, 1500])", R"({"op": "instance_norm"})"), Mode::training, 1});
}

TEST_CASE("schedule: one large image is shared out within each layer") {
  check_every_schedule(
      {model_of(
           R"(["batch", 9, 30, 30])",
           R"({"op": "conv2d", "out_channels": 18, "kernel_size": 3}, {"op": "batch_norm"}, {"op": "silu"})"),
       Mode::training, 1});
}

TEST_CASE("schedule: attention in several bands of queries") {
  for (const std::string causal : {"true", "false"}) {
    check_every_schedule(
        {model_of(R"(["batch", 150, 12])",
                  R"({"op": "multihead_attention", "num_heads": 3, "is_causal": )" + causal + "}"),
         Mode::training, 2});
  }
}

Trial residual_stack(const std::string& recompute) {
  return {
      model_of(R"(["batch", 8, 12, 12])",
               R"({"name": "stack", "op": "unit", "repeat": 4, "recompute": )" + recompute + "}",
               R"("blocks": {"unit": {"inputs": ["x"], "nodes": [
                        {"op": "conv2d", "out_channels": 32, "kernel_size": 1, "bias": false}, {"op": "batch_norm"}, {"op": "gelu"},
                        {"op": "dropout", "p": 0.3}, {"name": "back", "op": "conv2d", "out_channels": 8, "kernel_size": 1},
                        {"op": "add", "inputs": ["x", "back"]}]}},)"),
      Mode::training, 6};
}

TEST_CASE(
    "schedule: recomputing saves memory, and keeps dropout's mask and batch norm's statistics") {
  // Loops that fuse differently add up their sums in another order.
  constexpr double last_bits = 1e-6;
  const Trial kept = residual_stack("false");
  const Trial marked = residual_stack("true");
  const Arrays expected = kept.run(*make_onednn_backend({.threads = 2}));
  CHECK(mismatch(marked.run(*make_onednn_backend({.threads = 2})), expected, last_bits) == "");
  CHECK(mismatch(kept.run(*make_onednn_backend({.threads = 2, .memory_limit = 1})), expected,
                 last_bits) == "");

  const auto arena = [](const Trial& trial) {
    const auto backend = make_onednn_backend({.threads = 1});
    return backend->compile(trial.graph([](const Graph&, const Node&) { return true; }))
        ->report()
        .arena_bytes;
  };
  CHECK(arena(marked) < arena(kept) * 2 / 3);
}

TEST_CASE("schedule: bf16 is within its own rounding, and is f32 where it is not native") {
  const Trial trial(model_of(R"(["batch", 16, 9, 9])",
                             R"({"op": "conv2d", "out_channels": 24, "kernel_size": 3, "stride": 2},
      {"op": "tanh"}, {"op": "conv2d", "out_channels": 17, "kernel_size": 1}, {"op": "flatten"}, {"op": "linear", "out_features": 1001})"),
                    Mode::training, 17);
  const Arrays exact = trial.run(*make_onednn_backend());
  for (const int threads : {1, 3}) {
    const BackendOptions options = strict_options(threads, Precision::bf16);
    const Arrays rounded = trial.run(*make_onednn_backend(options));
    // Eight bits, rounded at each of a few layers.
    CHECK(mismatch(rounded, exact, 0x1p-6) == "");
    CHECK(mismatch(rounded, exact, rounding).empty() != has_native_bf16());
    CHECK_FALSE(uses(trial, options, "ref"));
  }
}

TEST_CASE("schedule: packed weights follow a write") {
  Trial trial(
      model_of(R"(["batch", 5, 8, 8])",
               R"({"op": "conv2d", "out_channels": 7, "kernel_size": 3}, {"op": "batch_norm"})"),
      Mode::inference, 3);
  const auto backend = make_onednn_backend();
  const auto program =
      backend->compile(forward_step(trial.network.graph, trial.network.graph.outputs));
  for (int round = 0; round < 2; ++round) {
    for (auto& [name, values] : trial.variables) {
      for (int64_t index = 0; index < values.size(); ++index)
        values.set(index, values.at(index) * 2);
      backend->write(name, values);
    }
    CHECK(mismatch(program->run(trial.inputs), trial.run(*make_reference_backend()), rounding) ==
          "");
  }
}

TEST_CASE("schedule: fused activations and pooling keep a NaN, and relu gives an exact 0") {
  for (const std::string layer : {R"({"op": "linear", "out_features": 20})",
                                  R"({"op": "conv1d", "out_channels": 20, "kernel_size": 3})"}) {
    for (const std::string after :
         {R"("relu")", R"("tanh")", R"("sigmoid")", R"("max_pool1d", "kernel_size": 2)"}) {
      CAPTURE(layer);
      CAPTURE(after);
      Trial trial(model_of(R"(["batch", 5, 8])",
                           fmt::format(R"({}, {{"name": "y", "op": {}}})", layer, after)),
                  Mode::inference, 3);
      trial.inputs.at("x").floats()[0] = std::numeric_limits<float>::quiet_NaN();
      const Array y = trial.run(*make_onednn_backend()).at("y");
      CHECK(std::isnan(y.floats()[0]));
      if (after == R"("relu")") CHECK(std::ranges::count(y.floats(), 0.F) > y.size() / 4);
    }
  }
}

TEST_CASE("tuning: keeps what is faster, and survives storing") {
  const Tuning best =
      tune([](const Tuning& tuning) { return tuning.slice_percent == 25 ? 1.0 : 2.0; });
  CHECK(best == Tuning{.slice_percent = 25});
  CHECK(tuning_from_json(to_json(best)) == best);
  CHECK_THROWS_AS(tuning_from_json(Object{{"slice_percent", -1}}), Error);
}

}  // namespace
}  // namespace dagweft::test
