#include <numeric>

#include <dagweft/runtime/batching/batch_plan.hpp>
#include <dagweft/runtime/batching/buckets.hpp>
#include <dagweft/runtime/predict/predictor.hpp>
#include <dagweft/tests/train/ragged_fixtures.hpp>

namespace dagweft::fixtures {
namespace {

/// The nodes must end in `out`.
LoadedModel predicting_model(const std::string& nodes, const Overrides& overrides = {}) {
  return loaded_model_of(
      sequence_model(nodes + R"(, {"name": "loss", "op": "mean", "inputs": ["out"]})"), overrides,
      1);
}

/// Predicts the samples together and one by one, and returns what the user was told.
std::string check_against_single_samples(LoadedModel& loaded, const std::vector<int64_t>& lengths) {
  Predictor predictor(loaded);
  std::string told;
  const Dataset data = dataset_of(loaded, sequences(lengths));
  predictor.predict(data, [](const auto&...) {}, [&](const std::string& note) { told = note; });
  const Arrays together = predictor.predict(data);
  int64_t at = 0;
  for (size_t row = 0; row < lengths.size(); ++row) {
    const Array alone =
        predictor.predict(dataset_of(loaded, sequences({lengths[row]}, row))).at("out");
    for (const float value : alone.floats()) {
      REQUIRE(together.at("out").at(at++) == doctest::Approx(value).epsilon(1e-5));
    }
  }
  CHECK(at == together.at("out").size());
  return told;
}

constexpr std::string_view weights_of_steps = R"(
  {"name": "ones", "op": "cast", "inputs": ["mask"], "dtype": "float32"},
  {"name": "w", "op": "unsqueeze", "dim": -1},
  {"name": "h", "op": "linear", "inputs": ["x"], "out_features": 4},)";

TEST_CASE("batching: a model that hides its padding gets padded batches, and the same results") {
  for (
      const char* nodes : {
          R"({"name": "out", "op": "layer_norm"})",
          R"({"op": "roll", "shifts": 1, "dims": 2}, {"name": "out", "op": "topk", "k": 2})",
          R"({"name": "order", "op": "argsort"},
              {"name": "first", "op": "mul", "inputs": ["order", 0]},
              {"name": "real", "op": "mul", "inputs": ["h", "w"]},
              {"name": "out", "op": "scatter_add", "inputs": ["h", "first", "real"], "dim": 1})",
          R"({"name": "out", "op": "multihead_attention", "num_heads": 2, "is_causal": true})",
          R"({"name": "hide", "op": "logical_not", "inputs": ["mask"]},
              {"op": "multihead_attention", "num_heads": 1, "inputs": ["h", "h", "h", "hide"]},
              {"name": "out", "op": "select", "dim": 1, "index": 0})",
          R"({"op": "mul", "inputs": ["h", "w"]}, {"name": "total", "op": "sum", "dim": 1},
              {"name": "count", "op": "sum", "inputs": ["w"], "dim": 1},
              {"name": "out", "op": "div", "inputs": ["total", "count"]})",
          R"({"name": "gap", "op": "sub", "inputs": [1, "w"]},
              {"name": "low", "op": "mul", "inputs": ["gap", -1e9]},
              {"op": "add", "inputs": ["h", "low"]}, {"name": "out", "op": "softmax", "dim": 1})",
          R"({"name": "places", "op": "arange", "end": "time"},
              {"name": "ends", "op": "unsqueeze", "inputs": ["length"], "dim": 1},
              {"op": "lt", "inputs": ["places", "ends"]}, {"name": "real", "op": "unsqueeze", "dim": 2},
              {"op": "where", "inputs": ["real", "h", -1e9]}, {"name": "out", "op": "amax", "dim": 1})",
          R"({"op": "mul", "inputs": ["h", "w"]}, {"op": "transpose", "dim0": 1, "dim1": 2},
              {"name": "out", "op": "conv1d", "out_channels": 3, "kernel_size": 3, "padding": 1,
               "stride": 2})",
          R"({"name": "out", "op": "lstm", "hidden_size": 3})",
          R"({"name": "out", "op": "gru", "inputs": ["h", "length"], "hidden_size": 3,
               "num_layers": 2, "bidirectional": true})",
          R"({"name": "r", "op": "lstm", "inputs": ["h", "length"], "hidden_size": 3, "bidirectional": true},
              {"op": "add", "inputs": ["r:h_n", "r:c_n"]}, {"name": "out", "op": "sum", "dim": 0})",
          R"({"name": "out", "op": "cumsum", "dim": 1})",
          R"({"name": "out", "op": "lstm", "inputs": ["h", "length"], "hidden_size": 5, "proj_size": 2,
               "bidirectional": true})",
          R"({"op": "rotary_embedding", "num_heads": 2},
              {"name": "out", "op": "multihead_attention", "num_heads": 2, "num_key_value_heads": 1,
               "is_causal": true})",
      }) {
    INFO(std::string(nodes));
    LoadedModel loaded = predicting_model(std::string(weights_of_steps) + nodes);
    CHECK(check_against_single_samples(loaded, {5, 1, 8, 3, 5, 2}).empty());
  }
}

TEST_CASE("batching: attention with dropout hides its padding as it does without") {
  const auto kind_with = [](const std::string& settings) {
    LoadedModel loaded = predicting_model(std::string(weights_of_steps) + R"(
      {"name": "hide", "op": "logical_not", "inputs": ["mask"]},
      {"name": "out", "op": "multihead_attention", "num_heads": 2, "dropout": 0.1, )" +
                                          settings + "}");
    return batching_for_loss(loaded, loaded.build(Mode::training, 4),
                             dataset_of(loaded, sequences({2, 5})))
        .kind;
  };
  CHECK(kind_with(R"("inputs": ["h", "h", "h", "hide"])") == Batching::Kind::buckets);
  CHECK(kind_with(R"("inputs": ["h", "h", "h", "hide"], "is_causal": true)") ==
        Batching::Kind::buckets);
  CHECK(kind_with(R"("inputs": ["h"], "is_causal": true)") == Batching::Kind::buckets);
  CHECK(kind_with(R"("inputs": ["h", "h", "h", "mask"])") == Batching::Kind::equal);
  CHECK(kind_with(R"("inputs": ["h"])") == Batching::Kind::equal);
}

TEST_CASE("batching: a model that would read padding gets none, and is told which node") {
  for (
      const char* nodes : {
          R"({"name": "out", "op": "mean", "dim": 1})",
          R"({"name": "out", "op": "amax", "dim": 1})",
          R"({"name": "masked", "op": "mul", "inputs": ["h", "w"]}, {"name": "out", "op": "mean", "dim": 1})",
          R"({"name": "out", "op": "multihead_attention", "num_heads": 2})",
          R"({"name": "out", "op": "multihead_attention", "num_heads": 1, "inputs": ["h", "h", "h", "mask"]})",
          R"({"name": "out", "op": "select", "dim": 1, "index": -1})",
          R"({"name": "out", "op": "flip", "dims": [1]})",
          R"({"name": "out", "op": "roll", "shifts": 1, "dims": 1})",
          R"({"name": "out", "op": "sort", "dim": 1})",
          R"({"name": "order", "op": "argsort"},
              {"name": "first", "op": "mul", "inputs": ["order", 0]},
              {"name": "out", "op": "scatter_add", "inputs": ["h", "first", "h"], "dim": 1})",
          R"({"name": "out", "op": "gru", "hidden_size": 3, "bidirectional": true})",
          R"({"op": "transpose", "dim0": 1, "dim1": 2},
              {"name": "out", "op": "conv1d", "out_channels": 3, "kernel_size": 3, "padding": 1})",
      }) {
    INFO(std::string(nodes));
    LoadedModel loaded = predicting_model(std::string(weights_of_steps) + nodes);
    CHECK_MENTIONS(check_against_single_samples(loaded, {5, 1, 3, 5}), "`out` would read padding");
  }
}

TEST_CASE("batching: where the model may see padding, a sample's own length decides how much") {
  LoadedModel loaded = predicting_model(
      R"({"name": "out", "op": "mean", "inputs": ["x"], "dim": 1})", {"data.padding=always"});
  CHECK(check_against_single_samples(loaded, {17, 18, 20, 3, 19, 33}).empty());
  const Arrays one = sequences({17});
  double total = 0;
  for (int64_t step = 0; step < 17; ++step) total += one.at("x").at(2 * step);
  CHECK(Predictor(loaded).predict(dataset_of(loaded, one)).at("out").at(0) ==
        doctest::Approx(total / 20));
}

TEST_CASE("batching: an epoch has each sample once, in few shapes that meet the constraints") {
  LoadedModel loaded = predicting_model(
      R"({"name": "out", "op": "identity", "inputs": ["x"]},
         {"op": "reshape", "shape": ["batch", "time / 4", 8]})",
      {"train.batch_size=16"});
  const std::vector<int64_t> lengths = random_lengths(1001, 77);
  const Dataset data = dataset_of(loaded, sequences(lengths));
  CHECK(data.sizes().at("time") == 80);
  BatchPlan plan(loaded, data, Batching::Kind::buckets, axis_range(0, data.size()));
  CHECK(plan.size() == 63);
  CHECK(plan.shapes().size() <= 13);

  std::vector<std::vector<int64_t>> orders;
  for (const uint64_t key : {1, 2, 1}) {
    plan.shuffle(key);
    std::vector<int64_t>& order = orders.emplace_back();
    int64_t padded = 0;
    for (int64_t place = 0; place < plan.size(); ++place) {
      const Batch batch = plan[place];
      const int64_t size = batch.sizes().at("time");
      REQUIRE(size % 4 == 0);
      for (const int64_t sample : batch.samples) REQUIRE(lengths[sample] <= size);
      order.insert(order.end(), batch.samples.begin(), batch.samples.end());
      padded += size * batch.rows();
    }
    CHECK(std::ranges::is_permutation(order, axis_range(0, data.size())));
    CHECK(padded < std::reduce(lengths.begin(), lengths.end()) * 115 / 100);
  }
  CHECK(orders[0] != orders[1]);
  CHECK(orders[0] == orders[2]);
}

TEST_CASE("batching: a length that breaks a constraint is refused before any batch") {
  const std::string nodes =
      R"({"name": "fold", "op": "reshape", "inputs": ["x"], "shape": ["batch", "time / 4", 8]},
                               {"name": "out", "op": "sum", "dim": 1})";
  LoadedModel strict = predicting_model(nodes);
  const std::string refusal =
      error_of([&] { Predictor(strict).predict(dataset_of(strict, sequences({4, 6, 8}))); });
  CHECK_MENTIONS(refusal, "\"fold\"");
  CHECK_MENTIONS(refusal, "`time` is 6");
  LoadedModel padded = predicting_model(nodes, {"data.padding=always"});
  CHECK(check_against_single_samples(padded, {4, 6, 8}).empty());
}

TEST_CASE("batching: two dimensions can be ragged at once") {
  LoadedModel loaded = loaded_model_of(R"({
    "inputs": {"x": {"shape": ["batch", "time", 2]}, "memory": {"shape": ["batch", "slots", 2]},
               "real": {"shape": ["batch", "slots"], "dtype": "bool"}},
    "nodes": [{"name": "hide", "op": "logical_not", "inputs": ["real"]},
              {"name": "out", "op": "multihead_attention", "num_heads": 1,
               "inputs": ["x", "memory", "memory", "hide"]}],
    "outputs": ["out"], "data": {"inputs": {"real": {"mask_of": "memory"}}}, "train": {"batch_size": 3}})");
  const std::vector<int64_t> times = {9, 2, 30, 4, 2, 17, 1};
  const std::vector<int64_t> slots = {1, 25, 3, 4, 2, 20, 8};
  Predictor predictor(loaded);
  const auto predict = [&](int64_t first, int64_t end) {
    Arrays rows = sequences({times.begin() + first, times.begin() + end}, first);
    const Arrays memory = sequences({slots.begin() + first, slots.begin() + end}, 50 + first);
    rows["memory"] = memory.at("x");
    rows["memory.lengths"] = memory.at("x.lengths");
    return predictor.predict(dataset_of(loaded, rows)).at("out");
  };
  const Array together = predict(0, 7);
  for (int64_t row = 0, at = 0; row < 7; ++row) {
    const Array alone = predict(row, row + 1);
    for (const float value : alone.floats()) REQUIRE(together.at(at++) == doctest::Approx(value));
  }
}

TEST_CASE("batching: a lone last row joins the batch before it") {
  LoadedModel loaded = loaded_model_of(classifier);
  const Dataset data = dataset_of(loaded, classifier_rows(17));
  const BatchPlan plan(loaded, data, Batching::Kind::as_they_come, axis_range(0, 17), true);
  REQUIRE(plan.size() == 2);
  CHECK(plan[1].rows() == 9);
  CHECK(plan.rows_before(1) == 8);
}

TEST_CASE("batching: buckets go where they save most, and only where that is worth a program") {
  using Buckets = std::vector<int64_t>;
  CHECK(choose_buckets({{8, 50}, {9, 1}, {30, 50}, {100, 1}}, 3) == Buckets{8, 30, 100});
  CHECK(choose_buckets({{8, 50}, {9, 1}, {30, 50}, {100, 1}}, 2) == Buckets{30, 100});
  CHECK(choose_buckets({{30, 1}, {32, 1}}, 12) == Buckets{32});
}

TEST_CASE("batching: padding stays within a table of positions") {
  LoadedModel loaded = predicting_model(R"({"op": "arange", "end": "time"},
    {"name": "place", "op": "embedding", "num_embeddings": 35, "embedding_dim": 2},
    {"name": "out", "op": "add", "inputs": ["x", "place"]})");
  CHECK(check_against_single_samples(loaded, {35, 33}).empty());
}

}  // namespace
}  // namespace dagweft::fixtures
