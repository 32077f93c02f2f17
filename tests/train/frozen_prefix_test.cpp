#include <dagweft/train/frozen_prefix.hpp>

#include <dagweft/tests/train/fixtures.hpp>

namespace dagweft::fixtures {
namespace {

constexpr std::string_view trunk_and_head = R"({
  "inputs": {"x": {"shape": ["batch", 4]}, "label": {"shape": ["batch"], "dtype": "int32"}},
  "nodes": [
    {"name": "trunk_a", "op": "linear", "out_features": 256},
    {"name": "trunk_norm", "op": "batch_norm"},
    {"name": "noise", "op": "dropout", "p": 0},
    {"name": "trunk_b", "op": "linear", "out_features": 16},
    {"name": "features", "op": "tanh"},
    {"name": "drop", "op": "dropout", "p": 0.2},
    {"name": "head", "op": "linear", "out_features": 3},
    {"name": "loss", "op": "cross_entropy", "inputs": ["head", "label"]}
  ],
  "outputs": ["head"],
  "train": {"loss": "loss", "freeze": "trunk*", "batch_size": 8, "epochs": 3,
            "optimizer": {"lr": 0.02}}
})";

NodePaths prefix_ends_of(const Overrides& overrides, int64_t samples = 100) {
  const LoadedModel loaded = loaded_model_of(trunk_and_head, overrides);
  return frozen_prefix_ends(loaded, loaded.build(Mode::training, 8),
                            dataset_of(loaded, classifier_rows(8)), samples);
}

TEST_CASE("frozen prefix: it ends before anything that learns, draws or mixes samples") {
  CHECK(prefix_ends_of({}) == NodePaths{"features"});
  CHECK(prefix_ends_of({"nodes.noise.p=0.1"}).empty());
  CHECK(prefix_ends_of({"nodes.trunk_norm.track_running_stats=false"}).empty());
  CHECK(prefix_ends_of({R"(train.freeze=["trunk_a", "trunk_b"])"}).empty());
  CHECK(prefix_ends_of({"data.cache_mb=1"}, 16'384) == NodePaths{"features"});
  CHECK(prefix_ends_of({"data.cache_mb=1"}, 16'385).empty());
}

TEST_CASE("frozen prefix: an input that is augmented has none") {
  const auto ends = [](const std::string& settings) {
    const LoadedModel loaded = loaded_model_of(R"({
      "inputs": {"x": {"shape": ["batch", 1, 12, 12]}},
      "nodes": [{"op": "conv2d", "out_channels": 8, "kernel_size": 3, "trainable": false},
                {"name": "features", "op": "mean", "dim": [2, 3]},
                {"op": "linear", "out_features": 1}, {"name": "loss", "op": "mean"}],
      "train": {"loss": "loss"}})",
                                               {"data.inputs.x=" + settings});
    return frozen_prefix_ends(loaded, loaded.build(Mode::training, 4),
                              dataset_of(loaded, {{"x", Array({4, 1, 12, 12})}}), 4);
  };
  CHECK(ends("{}") == NodePaths{"features"});
  CHECK(ends(R"({"augment": {"flip": false}})") == NodePaths{"features"});
  CHECK(ends(R"({"augment": {"flip": true}})").empty());
}

TEST_CASE("frozen prefix: keeping its results changes neither weights nor figures") {
  const auto trained = [](const Overrides& overrides) {
    LoadedModel loaded = loaded_model_of(trunk_and_head, overrides);
    const FitResult result = fit(loaded, dataset_of(loaded, classifier_rows(45)),
                                 dataset_of(loaded, classifier_rows(19, 2)));
    return std::pair(read_all(loaded.weights()), result.records[2]["val_loss"].number());
  };
  const auto [weights, loss] = trained({});
  const auto [expected_weights, expected_loss] = trained({"data.cache_mb=0"});
  check_close(weights, expected_weights);
  CHECK(loss == doctest::Approx(expected_loss).epsilon(1e-5));
}

TEST_CASE("frozen prefix: a restored trainer goes on to the same bits, from the restored weights") {
  const auto finish = [](Trainer& trainer) {
    while (!trainer.is_finished()) {
      trainer.is_at_end_of_epoch() ? trainer.close_epoch() : trainer.train_batch();
    }
    return read_all(trainer.state());
  };
  LoadedModel loaded = loaded_model_of(trunk_and_head);
  Trainer trainer(loaded, dataset_of(loaded, classifier_rows(45)));
  trainer.train_batch();
  trainer.train_batch();
  const Arrays midway = read_all(trainer.state());

  LoadedModel other = loaded_model_of(trunk_and_head);
  other.write("trunk_b.weight", Array({16, 256}));
  Trainer resumed(other, dataset_of(other, classifier_rows(45)));
  resumed.train_batch();
  resumed.restore(source_of(midway));
  CHECK((finish(resumed) == finish(trainer)));
}

}  // namespace
}  // namespace dagweft::fixtures
