#include <sstream>

#include <dagweft/api/jobs/source_predictions.hpp>
#include <dagweft/tests/train/fixtures.hpp>

namespace dagweft::fixtures {
namespace {

/// As CSV, from a model whose scores are the logarithms of its input.
std::string table_of_shares(const Overrides& overrides, Array shares) {
  LoadedModel loaded = loaded_model_of(R"({
    "inputs": {"x": {"shape": ["batch", "choices"]}, "y": {"shape": ["batch"], "dtype": "int32"}},
    "nodes": [{"name": "scores", "op": "log", "inputs": ["x"]},
              {"name": "loss", "op": "cross_entropy", "inputs": ["scores", "y"], "dim": -1}],
    "outputs": ["scores"], "train": {"loss": "loss"}})",
                                       overrides);
  std::ostringstream out;
  const auto arrays = std::make_shared<const Arrays>(Arrays{{"x", std::move(shares)}});
  write_predictions(loaded, {.source = {.arrays = arrays}}, out);
  return out.str();
}

TEST_CASE("predict: the data may give the count of classes") {
  CHECK(table_of_shares({}, Array({1, 2}, std::vector<float>{0, 1})) ==
        "y,probability.0,probability.1\n1,0,1\n");
}

TEST_CASE("predict: only a softmax passes for the probabilities of classes") {
  CHECK(table_of_shares({"nodes.scores.op=sigmoid"}, Array({1, 2}, std::vector<float>{9, 9}))
            .ends_with(",0.5,0.5\n"));
}

TEST_CASE("predict: scores with NaN name no class") {
  CHECK(table_of_shares({}, Array({1, 2}, std::vector<float>{1, -1})).find("\n,") !=
        std::string::npos);
  CHECK(table_of_shares({R"(inputs.x.shape=["batch", 2, 2])", R"(inputs.y.shape=["batch", 2])"},
                        Array({1, 2, 2}, std::vector<float>{1, -1, 1, 2})) == "y.0,y.1\n,1\n");
}

}  // namespace
}  // namespace dagweft::fixtures
