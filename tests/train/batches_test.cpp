#include <cmath>

#include <dagweft/runtime/predict/predictor.hpp>
#include <dagweft/tests/train/fixtures.hpp>
#include <dagweft/train/single_pass.hpp>

namespace dagweft::fixtures {
namespace {

Arrays predictions_at(int64_t batch_size, const Arrays& weights, const Arrays& rows) {
  LoadedModel loaded =
      loaded_model_of(classifier, {"train.batch_size=" + std::to_string(batch_size)});
  loaded.load(source_of(weights), {});
  return Predictor(loaded).predict(dataset_of(loaded, rows));
}

TEST_CASE("batches: a short last batch is trained on") {
  // Only the last row has a gradient, 2 * (1 - 0) before the batch's mean.
  const auto slope = [](const char* batch_size, const std::vector<float>& x) {
    const Overrides overrides = {std::string("train.batch_size=") + batch_size};
    return trained_weights(line, overrides, line_rows(x, std::vector<float>(x.size())))
        .at("w")
        .at(0);
  };
  CHECK(slope("2", {0, 0, 0, 0, 1}) == doctest::Approx(1 - 0.1 * 2));
  CHECK(slope("8", {0, 0, 1}) == doctest::Approx(1 - 0.1 * 2 / 3));
}

TEST_CASE("batches: a row's prediction depends neither on its batch nor on a reload") {
  LoadedModel loaded = loaded_model_of(classifier);
  fit(loaded, dataset_of(loaded, classifier_rows(32)));
  const Arrays weights = read_all(loaded.weights());
  for (const auto& [rows, batch_size] : {std::pair{5, 2}, std::pair{3, 8}}) {
    const Arrays fresh = classifier_rows(rows, 7);
    const Arrays one_by_one = predictions_at(1, weights, fresh);
    CHECK(one_by_one.at("logits").shape() == Sizes{rows, 3});
    check_close(predictions_at(batch_size, weights, fresh), one_by_one);
    check_close(Predictor(loaded).predict(dataset_of(loaded, fresh)), one_by_one);
  }
}

TEST_CASE("batches: under batch norm, a last row joins the batch before it") {
  const Arrays rows = classifier_rows(9);
  const Arrays merged = trained_weights(classifier, {"train.batch_size=8"}, rows);
  CHECK(merged == trained_weights(classifier, {"train.batch_size=9"}, rows));
  CHECK(merged.at("norm.num_batches_tracked").at(0) == 3);
}

TEST_CASE("batches: frozen batch norm keeps its statistics") {
  const Arrays initial = read_all(loaded_model_of(classifier).weights());
  const Arrays trained =
      trained_weights(classifier, {"nodes.norm.trainable=false"}, classifier_rows(17));
  for (const auto& [name, values] : trained) {
    INFO(name);
    CHECK((values == initial.at(name)) == name.starts_with("norm."));
  }
}

TEST_CASE("batches: class weights by name change one head, and not the other") {
  constexpr std::string_view model = R"({
    "inputs": {"x": {"shape": ["batch", 4]}, "label": {"shape": ["batch"], "dtype": "int32"}},
    "nodes": [
      {"name": "a", "op": "linear", "out_features": 3},
      {"name": "b", "op": "linear", "inputs": ["x"], "out_features": 3},
      {"name": "first", "op": "cross_entropy", "inputs": ["a", "label"]},
      {"name": "second", "op": "cross_entropy", "inputs": ["b", "label"]},
      {"name": "loss", "op": "add", "inputs": ["first", "second"]}],
    "outputs": ["a", "b"], "train": {"loss": "loss"}})";
  const auto gradients = [&](const std::string& weight) {
    LoadedModel loaded(document_of(model, {"nodes.first.weight=" + weight}), make_onednn_backend(),
                       {.inputs = {{"label", {.classes = {"big", "medium", "small"}}}}});
    return run_once(loaded, classifier_rows(12), true);
  };
  const Arrays plain = gradients("null");
  const Arrays named = gradients(R"({"small": 5, "big": 2})");
  CHECK(named == gradients("[2, 1, 5]"));
  CHECK(named.at("grad.a.weight") != plain.at("grad.a.weight"));
  check_close({{"b", named.at("grad.b.weight")}}, {{"b", plain.at("grad.b.weight")}});
  CHECK_MENTIONS(error_of([&] { gradients(R"({"smal": 5})"); }), "`smal`, which is no class");
}

TEST_CASE("batches: the order of the rows follows the seed alone") {
  const Arrays rows = classifier_rows(40);
  const Arrays first = trained_weights(classifier, {}, rows);
  CHECK(first == trained_weights(classifier, {}, rows));
  CHECK(first != trained_weights(classifier, {"train.shuffle=false"}, rows));
  LoadedModel alone = loaded_model_of(classifier, {}, 1);
  fit(alone, dataset_of(alone, rows));
  check_close(read_all(alone.weights()), first, 1e-3);
}

}  // namespace
}  // namespace dagweft::fixtures
