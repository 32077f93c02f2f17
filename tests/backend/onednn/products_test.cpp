#include <doctest/doctest.h>

#include <cmath>
#include <limits>

#include <dagweft/tests/backend/onednn/schedules.hpp>

namespace dagweft::test {
namespace {

Json product_json(const std::string& text) { return parse_json({"model.json", text}); }

TEST_CASE("products: a weight that outgrows the cache is updated a few rows at a time") {
  const Trial trial(product_json(R"({
    "inputs": {"x": {"shape": ["batch", 523]}, "y": {"shape": ["batch", 1029]}},
    "nodes": [{"name": "fc", "op": "linear", "inputs": ["x"], "out_features": 1029},
              {"name": "loss", "op": "mse_loss", "inputs": ["fc", "y"], "reduction": "sum"}],
    "train": {"loss": "loss", "optimizer": {"type": "sgd", "lr": 0.0001, "momentum": 0.9}}})"),
                    Mode::training, 3);
  const Arrays expected = trial.train(*make_reference_backend(), 2);
  for (const int threads : {1, 2}) {
    const auto backend = make_onednn_backend({.threads = threads, .poison_dead_buffers = true});
    CHECK(mismatch(trial.train(*backend, 2), expected, rounding) == "");
  }
}

TEST_CASE("products: a NaN passes through relu into the loss of its own sample, and no other") {
  Trial trial(product_json(R"({
    "inputs": {"x": {"shape": ["batch", 5]}, "label": {"shape": ["batch"], "dtype": "int32"}},
    "nodes": [{"op": "linear", "inputs": ["x"], "out_features": 20}, {"op": "relu"},
              {"name": "logits", "op": "linear", "out_features": 3},
              {"name": "y", "op": "cross_entropy", "inputs": ["logits", "label"], "reduction": "none"}],
    "outputs": ["y"]})"),
              Mode::inference, 19, product_json(R"({"label": {"range": [0, 2]}})").object());
  constexpr int64_t broken = 7;
  trial.inputs.at("x").set(5 * broken, std::numeric_limits<double>::quiet_NaN());
  const Array losses = trial.run(*make_onednn_backend()).at("y");
  for (int64_t sample = 0; sample < losses.size(); ++sample)
    CHECK(std::isnan(losses.at(sample)) == (sample == broken));
}

}  // namespace
}  // namespace dagweft::test
