// Explanations of models whose weights are set by hand, so that the right answers are known.

#include <cmath>

#include <dagweft/dagweft.hpp>
#include <dagweft/support/random.hpp>
#include <dagweft/tests/train/fixtures.hpp>
#include <dagweft/train/explain/importance.hpp>

namespace dagweft::fixtures {
namespace {

/// `nodes` end in `out`, which predicts `y` [batch, 1].
Model regression_of(const std::string& inputs, const std::string& nodes,
                    const Arrays& weights = {}) {
  Model model(document_of(R"({"inputs": {)" + inputs + R"(, "y": {"shape": ["batch", 1]}},
    "nodes": [)" + nodes + R"(, {"name": "loss", "op": "mse_loss", "inputs": ["out", "y"]}],
    "outputs": ["out"], "train": {"loss": "loss", "batch_size": 16}})"));
  model.set_weights(weights);
  model.set_threads(2);
  return model;
}

Model linear_of(const std::vector<float>& weights) {
  const int64_t width = std::ssize(weights);
  return regression_of(
      R"("x": {"shape": ["batch", )" + std::to_string(width) + "]}",
      R"({"name": "out", "op": "linear", "inputs": ["x"], "out_features": 1, "bias": false})",
      {{"out.weight", Array({1, width}, weights)}});
}

/// From 0 to 1.
Array uniform_array(const Sizes& shape) {
  Array array(shape);
  for (int64_t at = 0; at < array.size(); ++at) array.set(at, random_uniform(7, at));
  return array;
}

Json::List attributed_rows(Model& model, const Arrays& data) {
  const Json::List rows = model.explain(data, {.rows = true})["rows"].list();
  for (const Json& row : rows) {
    double total = row["baseline"].number();
    for (const Member& column : row["attributions"].object()) total += column.value.number();
    REQUIRE(std::abs(total - row["prediction"].number()) < 1e-6);
  }
  return rows;
}

void check_attributions(const Json& row, const std::map<std::string, double>& expected,
                        double tolerance = 1e-5) {
  CHECK(row["attributions"].object().size() == expected.size());
  for (const auto& [column, value] : expected) {
    INFO(column);
    CHECK(std::abs(row["attributions"][column].number() - value) <= (value == 0 ? 0 : tolerance));
  }
}

TEST_CASE("explain: a linear model's attributions are weight times difference from the median") {
  Model model = linear_of({2, -3, 0});
  const Array x({3, 3}, {1, 10, 5, 2, 30, 6, 7, 20, 9});
  const Json::List rows = attributed_rows(model, {{"x", x}});
  CHECK(rows[0]["baseline"].number() == 2 * 2 - 3 * 20);
  check_attributions(rows[0], {{"x[0]", 2 * (1 - 2)}, {"x[1]", -3 * (10 - 20)}, {"x[2]", 0}});
  check_attributions(rows[2], {{"x[0]", 2 * (7 - 2)}, {"x[1]", 0}, {"x[2]", 0}});
  CHECK_MENTIONS(error_of([&] { model.explain({{"x", Array({1, 3})}}, {.rows = true}); }),
                 "no typical row");
}

TEST_CASE("explain: shuffling a linear model's feature raises the RMSE by what theory says") {
  Model model = linear_of({2, -3, 0});
  const Array x = uniform_array({2000, 3});
  const Arrays data = {{"x", x}, {"y", model.predict({{"x", x}}).at("out")}};
  const Object result = model.explain(data);
  CHECK(result["method"] == Json("permutation"));
  CHECK(result["rows"] == Json(2000));
  const Json::List& columns = result["targets"].list()[0]["columns"].list();
  // The difference of two uniform numbers has the variance 1/6.
  CHECK(columns[0]["column"] == Json("x[1]"));
  CHECK(columns[0]["importance"].number() == doctest::Approx(3 / std::sqrt(6)).epsilon(0.02));
  CHECK(columns[1]["importance"].number() == doctest::Approx(2 / std::sqrt(6)).epsilon(0.02));
  CHECK(columns[0]["std"].number() > 0);
  CHECK(columns[2]["importance"].number() == 0);
  CHECK(model.explain(data) == result);
  CHECK(model.explain(data, {.seed = 1}) != result);

  // Without the target: a uniform number lies 1/4 from its median on average.
  const Object unlabelled = model.explain({{"x", x}});
  CHECK(unlabelled["method"] == Json("attribution"));
  CHECK(unlabelled["targets"].list()[0]["columns"].list()[0]["importance"].number() ==
        doctest::Approx(3.0 / 4).epsilon(0.02));
}

TEST_CASE("explain: a product is shared between its factors") {
  Model model = regression_of(R"("a": {"shape": ["batch", 1]}, "b": {"shape": ["batch", 1]})",
                              R"({"name": "held", "op": "detach", "inputs": ["a"]},
                       {"name": "out", "op": "mul", "inputs": ["held", "b"]})");
  const Json::List rows =
      attributed_rows(model, {{"a", Array({3, 1}, {5, 1, 0})}, {"b", Array({3, 1}, {4, 2, 1})}});
  check_attributions(rows[0], {{"a", (5 - 1) * (4 + 2) / 2}, {"b", (4 - 2) * (5 + 1) / 2}});
}

TEST_CASE("explain: kinks are refined until little is left over") {
  // The slopes change at points that no midpoint is likely to hit.
  Model model = regression_of(R"("x": {"shape": ["batch", 2]})",
                              R"({"op": "clamp", "inputs": ["x"], "min": 0.61, "max": 0.73},
                                 {"name": "out", "op": "sum", "dim": 1, "keepdim": true})");
  const Json::List rows = attributed_rows(model, {{"x", Array({3, 2}, {1, 0.7F, 0, 0, 0, 0})}});
  check_attributions(rows[0], {{"x[0]", 0.12}, {"x[1]", 0.09}}, 0.004);
  CHECK(rows[0]["method"] == Json("gradients"));
  CHECK(std::abs(rows[0]["residual"].number()) < 0.0022);
}

TEST_CASE("explain: a jump, which has no gradient, goes to the feature that causes it") {
  Model model = regression_of(R"("a": {"shape": ["batch", 1]}, "b": {"shape": ["batch", 1]})",
                              R"({"name": "step", "op": "floor", "inputs": ["a"]},
                                 {"name": "out", "op": "add", "inputs": ["step", "b"]})");
  const Json::List rows = attributed_rows(
      model, {{"a", Array({3, 1}, {2.5F, 0.5F, 0.25F})}, {"b", Array({3, 1}, {4, 3, 1})}});
  check_attributions(rows[0], {{"a", 2}, {"b", 1}});
  CHECK(rows[0]["method"] == Json("differences"));
  CHECK(rows[2]["method"] == Json("gradients"));
}

TEST_CASE("explain: indices are attributed through their embedding, against the commonest") {
  Model model = regression_of(
      R"("ids": {"shape": ["batch", 2], "dtype": "int32"}, "n": {"shape": ["batch", 1], "dtype": "int32"})",
      R"({"name": "table", "op": "embedding", "inputs": ["ids"], "num_embeddings": 4, "embedding_dim": 1},
         {"name": "total", "op": "sum", "dim": 1},
         {"name": "amount", "op": "cast", "inputs": ["n"], "dtype": "float32"},
         {"name": "out", "op": "add", "inputs": ["total", "amount"]})",
      {{"table.weight", Array({4, 1}, {1, 10, 100, 1000})}});
  const Json::List rows =
      attributed_rows(model, {{"ids", Array({3, 2}, std::vector<int32_t>{1, 2, 0, 3, 0, 3})},
                              {"n", Array({3, 1}, std::vector<int32_t>{9, 5, 4})}});
  check_attributions(rows[0], {{"ids[0]", 10 - 1}, {"ids[1]", 100 - 1000}, {"n", 9 - 5}}, 1e-3);
  CHECK(rows[0]["method"] == Json("gradients"));
}

TEST_CASE("explain: a feature of a sequence, or a channel, counts over all its steps") {
  const Array x({3, 2, 2}, {1, 2, 3, 4, 0, 0, 0, 0, 0, 0, 0, 0});
  const std::string input = R"("x": {"shape": ["batch", 2, 2]})";
  Model steps = regression_of(input, R"({"op": "flatten", "inputs": ["x"]},
                                        {"name": "out", "op": "sum", "dim": 1, "keepdim": true})");
  check_attributions(attributed_rows(steps, {{"x", x}})[0], {{"x[0]", 1 + 3}, {"x[1]", 2 + 4}});
  Model channels = regression_of(
      input,
      R"({"name": "conv", "op": "conv1d", "inputs": ["x"], "out_channels": 1, "kernel_size": 2},
         {"name": "out", "op": "flatten"})",
      {{"conv.weight", Array({1, 2, 2}, {1, 1, 1, 1})}});
  check_attributions(attributed_rows(channels, {{"x", x}})[0], {{"x[0]", 1 + 2}, {"x[1]", 3 + 4}});
}

TEST_CASE("explain: of several classes, the likeliest one's probability is explained") {
  Model model(document_of(classifier,
                          {"train.epochs=8", "train.optimizer=adam", "train.optimizer.lr=0.02"}));
  model.fit(classifier_rows(300));
  const Arrays data = classifier_rows(100, 2);
  const Object result = model.explain(data);
  const Json& target = result["targets"].list()[0];
  CHECK(target["columns"].list().back()["column"] == Json("x[3]"));
  CHECK(target["score"].number() == doctest::Approx(model.evaluate(data)["loss"].number()));
  for (const Json& row : attributed_rows(model, data)) {
    CHECK(row["prediction"].number() > 1.0 / 3);
    CHECK(row["method"] == Json("gradients"));
  }
}

TEST_CASE("explain: a wide model's features are screened, and its causes still come first") {
  std::vector<float> weights(300, 0.01F);
  weights[70] = 3;
  weights[299] = 2;
  Model model = linear_of(weights);
  LoadedModel loaded(model.document(), make_onednn_backend({.threads = 1}));
  loaded.write("out.weight", model.weight("out.weight"));
  const Array x = uniform_array({300, 300});
  const Dataset data = dataset_of(loaded, {{"x", x}, {"y", model.predict({{"x", x}}).at("out")}});
  Subject subject(loaded, data);
  const Object result =
      permutation_importance(std::array{SubjectOnData{subject, data}}, {.predictions = 50'000});
  const Json::List& columns = result["targets"].list()[0]["columns"].list();
  CHECK(columns.size() == 300);
  CHECK(columns[0]["column"] == Json("x[70]"));
  CHECK(columns[1]["column"] == Json("x[299]"));
  CHECK(columns.back()["rows"].integer() < result["rows"].integer());
}

TEST_CASE("explain: an image is one feature beside others, and alone it is refused") {
  const std::string image = R"("image": {"shape": ["batch", 1, 2, 2]})";
  const std::string total = R"({"op": "flatten", "inputs": ["image"]},
                               {"name": "total", "op": "sum", "dim": 1, "keepdim": true}, )";
  Array pixels({3, 1, 2, 2});
  pixels.set(0, 5);
  Model both = regression_of(image + R"(, "age": {"shape": ["batch", 1]})",
                             total + R"({"name": "out", "op": "add", "inputs": ["total", "age"]})");
  check_attributions(
      attributed_rows(both, {{"image", pixels}, {"age", Array({3, 1}, {3, 1, 1})}})[0],
      {{"image", 5}, {"age", 2}});
  Model alone = regression_of(image, total + R"({"name": "out", "op": "relu"})");
  CHECK_MENTIONS(error_of([&] { alone.explain({{"image", pixels}}); }),
                 "reads only `image`, which has no columns");
}

}  // namespace
}  // namespace dagweft::fixtures
