// Results that can be worked out by hand, on both backends.

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include <dagweft/ir/initializer.hpp>
#include <dagweft/tests/ops/trial.hpp>

namespace dagweft::test {
namespace {

using doctest::Approx;

Trial trial_of(const char* model, int64_t batch, Mode mode = Mode::training) {
  return {parse_json({.text = model}), mode, batch};
}

Array floats_of(Sizes shape, std::vector<float> values) {
  return {std::move(shape), std::move(values)};
}
Array labels_of(const std::vector<int32_t>& values) { return {{std::ssize(values)}, values}; }

void on_both_backends(const std::function<void(Backend&)>& check) {
  SUBCASE("reference") { check(*make_reference_backend()); }
  SUBCASE("fast") { check(*make_onednn_backend({.threads = 2, .split_small_work = true})); }
}

TEST_CASE("known values: a loss matches [n, 1] with [n] element to element") {
  Trial trial = trial_of(R"({"inputs": {"x": {"shape": ["batch", 1]}, "t": {"shape": ["batch"]}},
      "nodes": [{"name": "y", "op": "mse_loss", "inputs": ["x", "t"]}]})",
                         3);
  trial.inputs["x"] = floats_of({3, 1}, {1, 2, 3});
  trial.inputs["t"] = floats_of({3}, {1, 2, 3});
  on_both_backends([&](Backend& backend) { CHECK(trial.run(backend)["y"].at(0) == 0); });
}

TEST_CASE("known values: many equal channels have equal means, to the last bit") {
  Trial trial = trial_of(R"({"inputs": {"x": {"shape": ["batch", 169, 1000]}},
      "nodes": [{"name": "y", "op": "mean", "dim": 1}]})",
                         1, Mode::inference);
  const std::span<float> x = trial.inputs["x"].floats();
  for (size_t row = 0; row < 169; ++row)
    std::ranges::fill(x.subspan(row * 1000, 1000), std::sqrt(row));
  const Array y = trial.run(*make_onednn_backend({.threads = 1}))["y"];
  CHECK(std::ranges::count(y.floats(), y.floats()[0]) == 1000);
}

TEST_CASE("known values: rounding leaves large and infinite floats, and halves go to the even") {
  Trial trial =
      trial_of(R"({"inputs": {"x": {"shape": [6]}}, "outputs": ["floor", "round"], "nodes": [
      {"name": "floor", "op": "floor"}, {"name": "round", "op": "round", "inputs": ["x"]}]})",
               1, Mode::inference);
  trial.inputs["x"] = floats_of({6}, {-0.49999997F, 2.5F, -3.5F, 8388607.5F, 3e30F, -INFINITY});
  on_both_backends([&](Backend& backend) {
    Arrays results = trial.run(backend);
    CHECK(results["floor"] == floats_of({6}, {-1, 2, -4, 8388607, 3e30F, -INFINITY}));
    CHECK(results["round"] == floats_of({6}, {0, 2, -4, 8388608, 3e30F, -INFINITY}));
  });
}

TEST_CASE("known values: sorting takes any NaN as the largest, and both zeros as equal") {
  // The longer row is sorted by another method, and thinned out for `topk`.
  for (const int64_t length : {8, 600}) {
    const std::string model = R"({"inputs": {"x": {"shape": [)" + std::to_string(length) + R"(]}},
        "outputs": ["up", "top:indices"], "nodes": [
        {"name": "up", "op": "argsort"}, {"name": "top", "op": "topk", "inputs": ["x"], "k": 6}]})";
    Trial trial = trial_of(model.c_str(), 1, Mode::inference);
    const std::span<float> x = trial.inputs["x"].floats();
    std::ranges::fill(x, -1);
    std::ranges::copy(std::array{0.F, -NAN, -0.F, INFINITY, NAN, -INFINITY, 0.F}, x.begin());
    for (const auto& backend : {make_reference_backend(), make_onednn_backend({.threads = 2})}) {
      Arrays results = trial.run(*backend);
      CHECK(results["top:indices"] == labels_of({1, 4, 3, 0, 2, 6}));
      CHECK(results["up"].at(0) == 5);
      CHECK(std::ranges::equal(results["up"].ints().last(6), std::array{0, 2, 6, 3, 1, 4}));
    }
  }
}

TEST_CASE("known values: sorting tells apart integers that float32 cannot") {
  Trial trial = trial_of(R"({"inputs": {"x": {"shape": [4], "dtype": "int32"}},
      "nodes": [{"name": "y", "op": "sort", "descending": true}]})",
                         1, Mode::inference);
  trial.inputs["x"] = labels_of({INT32_MAX - 1, INT32_MIN, INT32_MAX, INT32_MIN + 1});
  on_both_backends([&](Backend& backend) {
    CHECK(trial.run(backend)["y"] ==
          labels_of({INT32_MAX, INT32_MAX - 1, INT32_MIN + 1, INT32_MIN}));
  });
}

TEST_CASE("known values: a vector of zeros has no direction, and a finite gradient") {
  Trial trial = trial_of(R"({"inputs": {"x": {"shape": [1, 2]}, "z": {"shape": [1, 2]}},
      "outputs": ["unit", "cosine"], "nodes": [{"name": "unit", "op": "normalize", "eps": 0.5},
      {"name": "cosine", "op": "cosine_similarity", "inputs": ["x", "z"], "eps": 0.25}]})",
                         1);
  trial.inputs["x"] = floats_of({1, 2}, {0, 0});
  trial.inputs["z"] = floats_of({1, 2}, {0, 8});
  trial.inputs["upstream.unit"] = floats_of({1, 2}, {1, 1});
  trial.inputs["upstream.cosine"] = floats_of({1}, {1});
  on_both_backends([&](Backend& backend) {
    Arrays results = trial.run(backend);
    CHECK(results["unit"] == floats_of({1, 2}, {0, 0}));
    CHECK(results["cosine"].at(0) == 0);
    CHECK(results["grad.x"] == floats_of({1, 2}, {2, 6}));
  });
}

TEST_CASE("known values: a scatter refuses an index beyond its axis, however it is split") {
  for (const std::string node : {R"("op": "index_add", "inputs": ["x", "index", "x"], "dim": 0)",
                                 R"("op": "index_add", "inputs": ["x", "index", "x"], "dim": 1)",
                                 R"("op": "one_hot", "inputs": ["index"], "num_classes": 9)"}) {
    const std::string model = R"({"inputs": {"x": {"shape": [9, 9]},
        "index": {"shape": [9], "dtype": "int32"}}, "nodes": [{"name": "y", )" +
                              node + "}]}";
    Trial trial = trial_of(model.c_str(), 1, Mode::inference);
    for (const int32_t wrong : {-1, 9}) {
      trial.inputs["index"] = labels_of({0, 1, 2, 3, 4, 5, 6, 7, wrong});
      const std::string message =
          "`y` got the index " + std::to_string(wrong) + ", but takes only 0 to 8";
      CHECK_THROWS_WITH(trial.run(*make_onednn_backend({.threads = 2, .split_small_work = true})),
                        doctest::Contains(message.c_str()));
    }
  }
}

TEST_CASE("known values: argmax and argmin tell apart integers that float32 cannot") {
  Trial trial = trial_of(R"({"inputs": {"x": {"shape": ["batch", 4], "dtype": "int32"}},
      "outputs": ["most", "least", "overall"], "nodes": [
      {"name": "most", "op": "argmax", "dim": 1}, {"name": "least", "op": "argmin", "inputs": ["x"], "dim": -1},
      {"name": "overall", "op": "argmax", "inputs": ["x"]}]})",
                         4, Mode::inference);
  trial.inputs["x"] =
      Array({4, 4},
            std::vector<int32_t>{1'700'000'001, 1'700'000'000, 1'700'000'002, 1'700'000'002,
                                 INT32_MAX - 1, INT32_MAX, INT32_MAX - 127, INT32_MAX - 128,
                                 INT32_MIN + 1, INT32_MIN + 2, INT32_MIN, INT32_MIN, 3, -5, -5, 7});
  on_both_backends([&](Backend& backend) {
    Arrays results = trial.run(backend);
    CHECK(results["most"] == labels_of({2, 1, 1, 3}));
    CHECK(results["least"] == labels_of({1, 3, 2, 1}));
    CHECK(results["overall"].at(0) == 5);
  });
}

TEST_CASE("known values: fan-out adds up, and nothing is left over for the next step") {
  Trial trial = trial_of(R"({"parameters": {"w": {"shape": [3]}}, "nodes": [
      {"name": "a", "op": "mul", "inputs": ["w", 2]}, {"name": "b", "op": "mul", "inputs": ["w", 3]},
      {"op": "add", "inputs": ["a", "b"]}, {"name": "loss", "op": "sum"}],
      "train": {"loss": "loss", "optimizer": {"type": "sgd", "lr": 1}}})",
                         1);
  trial.variables["w"] = floats_of({3}, {0, 1, 2});
  on_both_backends([&](Backend& backend) {
    CHECK(trial.train(backend, 2)["updated.w"] == floats_of({3}, {-10, -9, -8}));
  });
}

TEST_CASE("known values: a trunk's gradient is the sum of its heads'") {
  const Trial trial = trial_of(R"({"inputs": {"x": {"shape": ["batch", 5]}}, "nodes": [
      {"name": "trunk", "op": "linear", "out_features": 7}, {"name": "h", "op": "tanh"},
      {"name": "a", "op": "linear", "out_features": 2},
      {"name": "b", "op": "linear", "inputs": ["h"], "out_features": 3}], "outputs": ["a", "b"]})",
                               4);
  on_both_backends([&](Backend& backend) {
    const auto gradient_without = [&](const std::string& head) {
      Trial silenced = trial;
      std::ranges::fill(silenced.inputs.at("upstream." + head).floats(), 0);
      return silenced.run(backend)["grad.trunk.weight"];
    };
    const Array both = trial.run(backend)["grad.trunk.weight"];
    const Array from_a = gradient_without("b");
    const Array from_b = gradient_without("a");
    CHECK(from_a != both);
    CHECK(from_b != both);
    for (int64_t at = 0; at < both.size(); ++at)
      CHECK(both.at(at) == Approx(from_a.at(at) + from_b.at(at)));
  });
}

TEST_CASE("known values: cross entropy at huge logits, and at labels that are ignored or wrong") {
  Trial trial = trial_of(R"({
      "inputs": {"x": {"shape": ["batch", 2]}, "label": {"shape": ["batch"], "dtype": "int32"}},
      "nodes": [{"name": "y", "op": "cross_entropy", "inputs": ["x", "label"]}]})",
                         2);
  trial.inputs["x"] = floats_of({2, 2}, {1000, -1000, 0, 0});
  on_both_backends([&](Backend& backend) {
    trial.inputs["label"] = labels_of({1, -100});
    CHECK(trial.run(backend)["y"].at(0) == 2000);

    trial.inputs["label"] = labels_of({-100, -100});
    Arrays results = trial.run(backend);
    CHECK(results["y"].at(0) == 0);
    CHECK(results["grad.x"] == Array({2, 2}));

    for (const int32_t wrong : {2, -1}) {
      trial.inputs["label"] = labels_of({0, wrong});
      CHECK_THROWS_AS(trial.run(backend), Error);
    }
  });
}

TEST_CASE("known values: a sure and wrong probability has a finite loss") {
  Trial trial = trial_of(R"({"inputs": {"p": {"shape": ["batch"]}, "t": {"shape": ["batch"]}},
      "nodes": [{"name": "y", "op": "binary_cross_entropy", "inputs": ["p", "t"], "reduction": "none"}]})",
                         4);
  trial.inputs["p"] = floats_of({4}, {0, 0, 1, 1});
  trial.inputs["t"] = floats_of({4}, {0, 1, 0, 1});
  on_both_backends([&](Backend& backend) {
    Arrays results = trial.run(backend);
    CHECK(results["y"] == floats_of({4}, {0, 100, 100, 0}));
    for (const float gradient : results["grad.p"].floats()) CHECK(std::isfinite(gradient));
  });
}

TEST_CASE("known values: bins fill one after another, and stop at the range") {
  Trial trial = trial_of(R"({"inputs": {"x": {"shape": ["batch", 1]}},
      "nodes": [{"name": "n", "op": "quantile_bins", "bins": 3},
                {"name": "kept", "op": "identity", "inputs": ["n:clamped"]}],
      "outputs": ["n", "kept"]})",
                         3, Mode::inference);
  trial.inputs["x"] = floats_of({3, 1}, {-9, 2, 1e30F});
  trial.variables["n.edges"] = floats_of({1, 4}, {0, 1, 5, 7});
  trial.variables["n.range"] = floats_of({2, 1}, {0, 8});
  on_both_backends([&](Backend& backend) {
    Arrays results = trial.run(backend);
    CHECK(results["n"] == floats_of({3, 1, 3}, {0, 0, 0, 1, 0.25, 0, 1, 1, 1}));
    CHECK(results["kept"] == floats_of({3, 1}, {0, 2, 8}));
  });
}

TEST_CASE("known values: in training, each member of an ensemble has a loss of its own") {
  for (const auto& [mode, loss] : {std::pair(Mode::training, 5), {Mode::inference, 1}}) {
    Trial trial = trial_of(R"({"inputs": {"x": {"shape": ["batch", 2]}, "y": {"shape": ["batch"]}},
        "nodes": [{"name": "mean", "op": "ensemble_mean"},
                  {"name": "loss", "op": "mse_loss", "inputs": ["mean", "y"]}],
        "outputs": ["loss"]})",
                           1, mode);
    trial.inputs["x"] = floats_of({1, 2}, {-1, 3});
    trial.inputs["y"] = floats_of({1}, {0});
    on_both_backends([&](Backend& backend) { CHECK(trial.run(backend)["loss"].at(0) == loss); });
  }
}

TEST_CASE("known values: the Poisson deviance of a count of 0 is twice the rate") {
  Trial trial = trial_of(R"({"inputs": {"x": {"shape": ["batch"]}, "y": {"shape": ["batch"]}},
      "nodes": [{"name": "loss", "op": "poisson_deviance", "inputs": ["x", "y"], "reduction": "none"}]})",
                         3);
  trial.inputs["x"] = floats_of({3}, {1.5, 2, 0});
  trial.inputs["y"] = floats_of({3}, {0, 4, 0});
  on_both_backends([&](Backend& backend) {
    Arrays results = trial.run(backend);
    CHECK(mismatch({{"loss", results["loss"]}}, {{"loss", floats_of({3}, {3, 1.5451774F, 0})}},
                   1e-6) == "");
    for (const float gradient : results["grad.x"].floats()) CHECK(std::isfinite(gradient));
  });
}

constexpr const char* lone_batch_norm =
    R"({"inputs": {"x": {"shape": ["batch", 1]}}, "nodes": [{"name": "n", "op": "batch_norm"}]})";

TEST_CASE("known values: batch norm tracks the mean and the unbiased variance") {
  Trial trial = trial_of(lone_batch_norm, 2);
  trial.inputs["x"] = floats_of({2, 1}, {1, 5});
  trial.variables["n.running_mean"] = floats_of({1}, {0});
  trial.variables["n.running_var"] = floats_of({1}, {1});
  on_both_backends([&](Backend& backend) {
    Arrays results = trial.run(backend);
    CHECK(results["updated.n.running_mean"].at(0) == Approx(0.3));
    CHECK(results["updated.n.running_var"].at(0) == Approx(1.7));
    CHECK(results["updated.n.num_batches_tracked"].at(0) == 1);
  });
}

TEST_CASE("known values: a batch of one row uses the running statistics, and keeps them") {
  const Trial trial = trial_of(lone_batch_norm, 1);
  CHECK(trial.network.graph.updates.empty());
  on_both_backends([&](Backend& backend) {
    CHECK(mismatch(trial.run(backend), trial_of(lone_batch_norm, 1, Mode::inference).run(backend),
                   1e-6) == "");
  });
}

TEST_CASE("known values: dropout keeps the mean, and its gradient has the same mask") {
  Trial trial = trial_of(R"({"inputs": {"x": {"shape": ["batch", 1000]}}, "nodes": [
      {"name": "a", "op": "dropout", "p": 0.2}, {"name": "b", "op": "dropout", "inputs": ["x"], "p": 0.2}],
      "outputs": ["a", "b"]})",
                         20);
  std::ranges::fill(trial.inputs["x"].floats(), 1);
  std::ranges::fill(trial.inputs["upstream.a"].floats(), 1);
  std::ranges::fill(trial.inputs["upstream.b"].floats(), 0);
  on_both_backends([&](Backend& backend) {
    Arrays results = trial.run(backend);
    const int64_t dropped = std::ranges::count(results["a"].floats(), 0);
    CHECK(std::abs(dropped - 4000) < 200);
    CHECK(std::ranges::count(results["a"].floats(), 1.25F) == 20000 - dropped);
    CHECK(results["grad.x"] == results["a"]);
    CHECK(results["b"] != results["a"]);
  });
}

TEST_CASE("known values: gaussian noise has a normal's moments") {
  Trial trial = trial_of(R"({"inputs": {"x": {"shape": ["batch", 1000]}}, "nodes": [
      {"name": "y", "op": "gaussian_noise", "inputs": ["x", 4], "std": 0.5}]})",
                         100);
  std::ranges::fill(trial.inputs["x"].floats(), 3);
  on_both_backends([&](Backend& backend) {
    const Array y = trial.run(backend).at("y");
    const auto moment = [&](int power) {
      double total = 0;
      for (const float value : y.floats()) total += std::pow((value - 3) / 2, power);
      return total / static_cast<double>(y.size());
    };
    CHECK(std::abs(moment(1)) < 0.02);
    CHECK(std::abs(moment(2) - 1) < 0.02);
    CHECK(std::abs(moment(4) - 3) < 0.15);
  });
}

TEST_CASE("known values: layers start as PyTorch's do") {
  const Network network = build_network({parse_json({.text = R"({
      "inputs": {"x": {"shape": ["batch", 9], "dtype": "int32"}}, "nodes": [
      {"name": "e", "op": "embedding", "num_embeddings": 99, "embedding_dim": 100, "padding_idx": 0},
      {"name": "l", "op": "linear", "out_features": 400}, {"name": "r", "op": "gru", "hidden_size": 64},
      {"name": "a", "op": "multihead_attention", "num_heads": 2},
      {"name": "c", "op": "conv1d", "out_channels": 50, "kernel_size": 4},
      {"name": "t", "op": "conv_transpose1d", "out_channels": 8, "kernel_size": 2},
      {"name": "n", "op": "batch_norm"}, {"name": "p", "op": "prelu"}]})"})});
  Arrays weights;
  for (const Node* variable : network.graph.nodes_of(OpId::variable)) {
    weights[variable->name()] = initial_values(*variable, 0);
  }
  const std::map<std::string, double> bounds = {{"l.weight", 0.1},
                                                {"l.bias", 0.1},
                                                {"r.weight_ih_l0", 0.125},
                                                {"r.bias_hh_l0", 0.125},
                                                {"a.in_proj_weight", std::sqrt(6.0 / 256)},
                                                {"a.in_proj_bias", 0},
                                                {"a.out_proj.weight", 0.125},
                                                {"a.out_proj.bias", 0},
                                                {"c.weight", 1.0 / 6},
                                                {"t.weight", 0.25},
                                                {"n.weight", 1},
                                                {"n.bias", 0},
                                                {"n.running_var", 1},
                                                {"n.running_mean", 0},
                                                {"p.weight", 0.25}};
  for (const auto& [name, bound] : bounds) {
    INFO(name);
    const float largest = std::ranges::max(weights.at(name).floats());
    CHECK(largest <= bound);
    CHECK(largest >= 0.95 * bound);
  }
  CHECK(std::ranges::count(weights["e.weight"].floats().first(100), 0) == 100);
  CHECK(std::ranges::count(weights["e.weight"].floats(), 0) == 100);
}

}  // namespace
}  // namespace dagweft::test
