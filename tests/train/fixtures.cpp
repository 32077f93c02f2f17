#include <dagweft/tests/train/fixtures.hpp>

#include <algorithm>

#include <dagweft/support/random.hpp>
#include <dagweft/train/ranks/replicas.hpp>

namespace dagweft::fixtures {

const std::string_view classifier = R"({
  "inputs": {"x": {"shape": ["batch", 4]}, "label": {"shape": ["batch"], "dtype": "int32"}},
  "nodes": [
    {"name": "hidden", "op": "linear", "out_features": 16, "bias": false},
    {"name": "norm", "op": "batch_norm"},
    {"op": "relu"},
    {"name": "drop", "op": "dropout", "p": 0.1},
    {"name": "logits", "op": "linear", "out_features": 3},
    {"name": "loss", "op": "cross_entropy", "inputs": ["logits", "label"]}
  ],
  "outputs": ["logits"],
  "train": {"loss": "loss", "optimizer": {"type": "adam", "lr": 0.02}, "batch_size": 8, "epochs": 3}
})";

const std::string_view line = R"({
  "inputs": {"x": {"shape": ["batch", 1]}, "y": {"shape": ["batch", 1]}},
  "parameters": {"w": {"shape": [1], "init": {"type": "constant", "value": 1}}},
  "nodes": [
    {"name": "guess", "op": "mul", "inputs": ["x", "w"]},
    {"name": "loss", "op": "mse_loss", "inputs": ["guess", "y"]}
  ],
  "outputs": ["guess"],
  "train": {"loss": "loss", "optimizer": {"type": "sgd", "lr": 0.1}, "batch_size": 1, "epochs": 1,
            "shuffle": false}
})";

Document document_of(std::string_view json, const Overrides& overrides) {
  Document document{parse_json({"model.json", std::string(json)})};
  for (const std::string& assignment : overrides) apply_override(document, assignment);
  return document;
}

LoadedModel loaded_model_of(std::string_view json, const Overrides& overrides, int threads) {
  return {document_of(json, overrides),
          make_onednn_backend({.threads = threads, .split_small_work = true})};
}

Dataset dataset_of(const LoadedModel& loaded, Arrays arrays) {
  return open_dataset({loaded.network()},
                      {.arrays = std::make_shared<const Arrays>(std::move(arrays))},
                      loaded.fitted());
}

Arrays classifier_rows(int64_t count, uint64_t key) {
  Array x({count, 4});
  Array label({count}, DType::int32);
  for (int64_t row = 0; row < count; ++row) {
    const std::span<float> features = x.floats().subspan(row * 4, 4);
    for (int column = 0; column < 4; ++column) {
      features[column] = 2 * random_uniform(derive_key(key, row), column) - 1;
    }
    label.ints()[row] = std::ranges::max_element(features.first(3)) - features.begin();
  }
  return {{"x", x}, {"label", label}};
}

Arrays line_rows(std::vector<float> x, std::vector<float> y) {
  const Sizes shape = {std::ssize(x), 1};
  return {{"x", Array(shape, std::move(x))}, {"y", Array(shape, std::move(y))}};
}

FitResult fit(LoadedModel& loaded, const Dataset& train, std::optional<Dataset> validation,
              const FitCallbacks& callbacks) {
  require_same_model(loaded.ranks(), loaded.document());
  require_same_data(loaded.ranks(), train, validation);
  Trainer trainer(loaded, train, std::move(validation));
  FitResult result = fit_in_memory(trainer, callbacks);
  trainer.keep_result();
  return result;
}

Arrays trained_weights(std::string_view json, const Overrides& overrides, const Arrays& rows) {
  LoadedModel loaded = loaded_model_of(json, overrides);
  fit(loaded, dataset_of(loaded, rows));
  return read_all(loaded.weights());
}

void check_close(const Arrays& actual, const Arrays& expected, double tolerance) {
  REQUIRE(actual.size() == expected.size());
  for (const auto& [name, values] : expected) {
    INFO(name);
    REQUIRE(actual.at(name).shape() == values.shape());
    for (int64_t index = 0; index < values.size(); ++index) {
      REQUIRE(actual.at(name).at(index) == doctest::Approx(values.at(index)).epsilon(tolerance));
    }
  }
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

}  // namespace dagweft::fixtures
