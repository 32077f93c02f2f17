#include <cmath>

#include <dagweft/tests/train/fixtures.hpp>

namespace dagweft::fixtures {
namespace {

using doctest::Approx;

/// Its scores are its input.
constexpr std::string_view given_scores = R"({
  "inputs": {"x": {"shape": ["batch", 3]}, "y": {"shape": ["batch"], "dtype": "int32"}},
  "nodes": [{"name": "scores", "op": "mul", "inputs": ["x", 1]},
            {"name": "loss", "op": "cross_entropy", "inputs": ["scores", "y"]}],
  "outputs": ["scores"],
  "train": {"loss": "loss", "batch_size": 2}})";

Object evaluation_of(std::string_view model, const Overrides& overrides, const Arrays& rows) {
  LoadedModel loaded = loaded_model_of(model, overrides);
  return Evaluator(loaded).evaluate(dataset_of(loaded, rows));
}

/// The logarithms of rows of probabilities, so that a row's loss is plain to see.
Arrays scored_rows(std::vector<float> probabilities, std::vector<int32_t> labels) {
  for (float& share : probabilities) share = std::log(share);
  const int64_t rows = std::ssize(labels);
  const int64_t classes = std::ssize(probabilities) / rows;
  return {{"x", Array({rows, classes}, std::move(probabilities))},
          {"y", Array({rows}, std::move(labels))}};
}

TEST_CASE("metrics: row losses 1, 1 and 4 at batch 2 report 2") {
  LoadedModel loaded = loaded_model_of(line, {"train.batch_size=2", "train.optimizer.lr=0"});
  const Dataset rows = dataset_of(loaded, line_rows({0, 0, 0}, {1, 1, 2}));
  const Object record = fit(loaded, rows, rows).records[0];
  CHECK(record["loss"].number() == 2);
  CHECK(record["val_loss"].number() == 2);
}

TEST_CASE("metrics: a weighted mean is exact, even past a batch whose labels are all ignored") {
  const Arrays rows =
      scored_rows({.5, .25, .25, .25, .5, .25, .5, .25, .25, .5, .25, .25, .25, .25, .5},
                  {0, 0, -100, -100, 1});
  const Object report = evaluation_of(given_scores, {"nodes.loss.weight=[1, 6, 1]"}, rows);
  CHECK(report["loss"].number() == Approx((std::log(2) + std::log(4) + 6 * std::log(4)) / 8));
  CHECK(report["accuracy"].number() == Approx(1.0 / 3));
}

TEST_CASE("metrics: a sum of heads and a penalty is the same at every batch size") {
  constexpr std::string_view model = R"({
    "inputs": {"x": {"shape": ["batch", 4]}, "label": {"shape": ["batch"], "dtype": "int32"}},
    "nodes": [
      {"name": "a", "op": "linear", "out_features": 3},
      {"name": "b", "op": "linear", "inputs": ["x"], "out_features": 3},
      {"name": "first", "op": "cross_entropy", "inputs": ["a", "label"], "weight": {"1": 9}},
      {"name": "second", "op": "cross_entropy", "inputs": ["b", "label"], "ignore_index": 0},
      {"name": "scaled", "op": "mul", "inputs": [0.3, "second"]},
      {"op": "abs", "inputs": ["a"]}, {"name": "penalty", "op": "mean"},
      {"name": "both", "op": "add", "inputs": ["first", "scaled"]},
      {"name": "loss", "op": "sub", "inputs": ["both", "penalty"]}],
    "outputs": ["a", "b"], "train": {"loss": "loss"}})";
  const auto report_at = [&](const std::string& size) {
    LoadedModel loaded(document_of(model, {"train.batch_size=" + size}), make_onednn_backend(),
                       {.inputs = {{"label", {}}}});
    return Evaluator(loaded).evaluate(dataset_of(loaded, classifier_rows(23)));
  };
  const Object whole = report_at("23");
  for (const char* size : {"1", "5"}) {
    const Object parts = report_at(size);
    CHECK(parts["loss"].number() == Approx(whole["loss"].number()).epsilon(1e-6));
    CHECK(parts["first.accuracy"].number() == whole["first.accuracy"].number());
    CHECK(parts["second.accuracy"].number() == whole["second.accuracy"].number());
  }
}

TEST_CASE("metrics: three classes") {
  const Arrays rows =
      scored_rows({.7, .2, .1, .3, .6, .1, .2, .5, .3, .6, .1, .3, .1, .1, .8}, {0, 0, 1, 1, 2});
  const Object report = evaluation_of(
      given_scores, {R"(train.metrics=["top_k_accuracy", "perplexity"])", "train.top_k=2"}, rows);
  CHECK(to_string(report["confusion_matrix"]) ==
        to_string(parse_json({"", "[[1,1,0],[1,1,0],[0,0,1]]"})));
  CHECK(report["accuracy"].number() == Approx(0.6));
  CHECK(report["top_k_accuracy"].number() == Approx(0.8));
  for (const char* metric : {"precision", "recall", "f1"})
    CHECK(report[metric].number() == Approx(2.0 / 3));
  CHECK(report["perplexity"].number() == Approx(std::pow(.7 * .3 * .5 * .1 * .8, -0.2)));
}

TEST_CASE("metrics: the AUC of several classes is the mean of each one's against the rest") {
  const Arrays rows =
      scored_rows({.7, .2, .1, .3, .6, .1, .2, .5, .3, .6, .15, .25, .1, .1, .8}, {0, 0, 1, 1, 2});
  CHECK(evaluation_of(given_scores, {}, rows)["auc"].number() ==
        Approx((5.0 / 6 + 3.0 / 6 + 1) / 3));
}

TEST_CASE("metrics: yes or no, from logits") {
  const Overrides binary = {"inputs.x.shape=[\"batch\", 1]", "inputs.y.dtype=float32",
                            "nodes.loss.op=binary_cross_entropy_with_logits"};
  const auto report_for = [&](const std::vector<float>& labels) {
    return evaluation_of(
        given_scores, binary,
        {{"x", Array({5, 1}, std::vector<float>{2, 1, 1, -1, -2})}, {"y", Array({5}, labels)}});
  };
  const Object report = report_for({1, 1, 0, 0, 0});
  CHECK(report["accuracy"].number() == Approx(0.8));
  CHECK(report["precision"].number() == Approx(2.0 / 3));
  CHECK(report["recall"].number() == 1);
  CHECK(report["f1"].number() == Approx(0.8));
  CHECK(report["auc"].number() == Approx(5.5 / 6));
  CHECK(report_for({0, 0, 0, 0, 0})["auc"].is_null());
}

TEST_CASE("metrics: each pixel counts where the classes are channels") {
  const Object report = evaluation_of(
      given_scores,
      {R"(inputs.x.shape=["batch", 2, 3])", R"(inputs.y.shape=["batch", 3])", "nodes.loss.dim=1"},
      {{"x", Array({1, 2, 3}, std::vector<float>{5, 0, 0, 1, 1, 1})},
       {"y", Array({1, 3}, std::vector{0, 1, 0})}});
  CHECK(report["accuracy"].number() == Approx(2.0 / 3));
  CHECK(report["perplexity"].number() == Approx(std::exp(report["loss"].number())));
}

TEST_CASE("metrics: a regression, far from zero") {
  constexpr float far = 1 << 20;
  const Arrays rows = line_rows({far + 1, far + 2, far + 7}, {far, far + 2, far + 4});
  Overrides overrides = {"train.batch_size=2"};
  SUBCASE("under a loss") {}
  SUBCASE("under a loss that is written out") {
    overrides.emplace_back(R"(nodes=[{"name": "guess", "op": "mul", "inputs": ["x", "w"]},
        {"op": "sub", "inputs": ["y", "guess"]}, {"op": "abs"}, {"name": "loss", "op": "mean"}])");
  }
  const Object report = evaluation_of(line, overrides, rows);
  CHECK(report["mae"].number() == Approx(4.0 / 3));
  CHECK(report["rmse"].number() == Approx(std::sqrt(10.0 / 3)));
  CHECK(report["r2"].number() == Approx(1 - 10.0 / 8));
}

TEST_CASE("metrics: the data may give the count of classes or of columns") {
  LoadedModel classes = loaded_model_of(given_scores, {R"(inputs.x.shape=["batch", "choices"])"});
  Evaluator evaluator(classes);
  const Dataset two = dataset_of(classes, scored_rows({.9, .1, .2, .8, .6, .4}, {0, 1, 1}));
  const Dataset three = dataset_of(classes, scored_rows({.1, .2, .7, .2, .7, .1}, {2, 1}));
  for (int round = 0; round < 2; ++round) {
    CHECK(evaluator.evaluate(two)["accuracy"].number() == Approx(2.0 / 3));
    CHECK(evaluator.evaluate(three)["accuracy"].number() == 1);
  }

  const Object report = evaluation_of(
      given_scores,
      {R"(inputs={"x": {"shape": ["batch", "time"]}, "y": {"shape": ["batch", "time"]}})",
       "nodes.loss.op=mse_loss"},
      {{"x", Array({1, 3}, std::vector<float>{1, 2, 6})}, {"y", Array({1, 3})}});
  CHECK(report["mae"].number() == Approx(3));
}

TEST_CASE("metrics: a target that the loss flattens keeps the units of each column") {
  constexpr std::string_view model = R"({
    "inputs": {"x": {"shape": ["batch", 2]}, "y": {"shape": ["batch", 2]}},
    "nodes": [{"op": "abs"}, {"name": "guess", "op": "reshape", "shape": [-1]},
              {"name": "truth", "op": "reshape", "inputs": ["y"], "shape": [-1]},
              {"name": "loss", "op": "mse_loss", "inputs": ["guess", "truth"]}],
    "train": {"loss": "loss"}})";
  LoadedModel loaded(document_of(model), make_onednn_backend(),
                     {.inputs = {{"y", {.scaling = {{0, 0}, {1, 1000}}}}}});
  const Dataset rows =
      dataset_of(loaded, {{"x", Array({1, 2}, std::vector<float>{1, 1})}, {"y", Array({1, 2})}});
  CHECK(Evaluator(loaded).evaluate(rows)["mae"].number() == Approx(500.5));
}

TEST_CASE("metrics: logits 1000 and -1000 with label 1 give a loss of 2000") {
  const Object report = evaluation_of(
      given_scores, {R"(inputs.x.shape=["batch", 2])"},
      {{"x", Array({1, 2}, std::vector<float>{1000, -1000})}, {"y", Array({1}, std::vector{1})}});
  CHECK(report["loss"].number() == 2000);
}

}  // namespace
}  // namespace dagweft::fixtures
