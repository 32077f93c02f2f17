// Ranks as threads. tests/cli/mpi_test.cpp runs them as processes.

#include <fmt/format.h>

#include <dagweft/tests/ops/trial.hpp>
#include <dagweft/tests/train/fixtures.hpp>
#include <dagweft/tests/train/thread_ranks.hpp>
#include <dagweft/train/ranks/cores.hpp>

namespace dagweft::fixtures {
namespace {

/// Each rank has other threads and another schedule, as unequal hosts would.
LoadedModel instance_on(Ranks& ranks, std::string_view json, const Overrides& overrides = {}) {
  const BackendOptions options{.threads = 2 - ranks.rank() % 2,
                               .memory_limit = ranks.rank() == 2 ? 1 : 0,
                               .communicator = ranks.steps(),
                               .poison_dead_buffers = true,
                               .split_small_work = true};
  return {document_of(json, overrides), make_onednn_backend(options), {}, ranks};
}

struct Trained {
  Arrays weights;
  Records records;
};

Trained trained_on(Ranks& ranks, std::string_view json, const Overrides& overrides,
                   const Arrays& rows, const Arrays& validation) {
  LoadedModel loaded = instance_on(ranks, json, overrides);
  const FitResult result = fit(loaded, dataset_of(loaded, rows), dataset_of(loaded, validation));
  return {read_all(loaded.weights()), result.records};
}

void check_ranks_agree(std::string_view json, const Overrides& overrides, const Arrays& rows,
                       const Arrays& validation) {
  const Trained expected = trained_on(Ranks::alone(), json, overrides, rows, validation);
  std::vector<Trained> results(3);
  on_ranks(3, [&](Ranks& ranks) {
    results[ranks.rank()] = trained_on(ranks, json, overrides, rows, validation);
  });
  for (const Trained& result : results) {
    CHECK(test::mismatch(result.weights, expected.weights, 2e-5) == "");
    REQUIRE(result.records.size() == expected.records.size());
    for (size_t epoch = 0; epoch < expected.records.size(); ++epoch) {
      for (const Member& figure : expected.records[epoch]) {
        INFO(figure.key);
        CHECK(result.records[epoch][figure.key].number() ==
              doctest::Approx(figure.value.number()).epsilon(2e-5));
      }
    }
  }
}

/// Three classes from `x` [batch, 4]. `nodes` lead from `hidden` [batch, 6] to `features`, and
/// `losses` from `logits` to `loss`.
std::string classifier_around(std::string_view nodes, std::string_view losses) {
  return fmt::format(R"({{
    "inputs": {{"x": {{"shape": ["batch", 4]}}, "label": {{"shape": ["batch"], "dtype": "int32"}}}},
    "parameters": {{"w": {{"shape": [6], "init": {{"type": "normal", "std": 1}}}}}},
    "nodes": [{{"name": "first", "op": "linear", "out_features": 6}},
              {{"name": "hidden", "op": "mul", "inputs": ["first", "w"]}}, {},
              {{"name": "logits", "op": "linear", "inputs": ["features"], "out_features": 3}}, {}],
    "outputs": ["logits"],
    "train": {{"loss": "loss", "optimizer": {{"type": "sgd", "lr": 0.05, "momentum": 0.9}},
               "batch_size": 8, "epochs": 2}}}})",
                     nodes, losses);
}

constexpr std::string_view plain_features = R"({"name": "features", "op": "tanh"})";
constexpr std::string_view plain_loss =
    R"({"name": "loss", "op": "cross_entropy", "inputs": ["logits", "label"]})";

TEST_CASE("ranks: several losses and random draws train as in one process") {
  constexpr std::string_view model = R"({
    "inputs": {"x": {"shape": ["batch", 4]}},
    "nodes": [
      {"op": "randn", "size": ["batch", 3]},
      {"name": "maker", "op": "linear", "out_features": 4},
      {"name": "critic", "op": "linear", "inputs": ["x"], "out_features": 2},
      {"name": "verdict", "op": "linear", "inputs": ["maker"], "out_features": 2, "share": "critic"},
      {"op": "sub", "inputs": ["verdict", "critic"]},
      {"op": "softplus"},
      {"name": "tell", "op": "mean"},
      {"op": "cos", "inputs": ["verdict"]},
      {"name": "fool", "op": "mean"}
    ],
    "outputs": ["maker"],
    "train": {"losses": {"critic": {"loss": "tell"}, "maker": {"loss": "fool"}},
              "optimizer": {"type": "sgd", "lr": 0.1}, "batch_size": 8, "epochs": 2}
  })";
  check_ranks_agree(model, {}, classifier_rows(21), classifier_rows(10, 2));
}

TEST_CASE("ranks: shares cover a batch once") {
  for (const int ranks : {1, 2, 3, 7, 64}) {
    for (const int64_t rows : {1, 2, 7, 64, 100}) {
      int64_t next = 0;
      for (int rank = 0; rank < ranks; ++rank) {
        const Share share = Share::of(rows, rank, ranks);
        CHECK(share.first == (share.rows > 0 ? next : 0));
        CHECK(share.rows <= (rows + ranks - 1) / ranks);
        next += share.rows;
      }
      CHECK(next == rows);
    }
  }
}

// 26 rows end in a batch of 2, and 17 in one of 1, which leave shares empty.
TEST_CASE("ranks: each setting of training gives one process's result") {
  const std::vector<Overrides> settings = {
      {R"(train.metrics=["accuracy","f1","auc","perplexity"])"},
      {"train.accumulate=3", "train.clip_grad_norm=0.3", "train.clip_grad_value=0.1"},
      {"train.average_weights=ema", "train.early_stopping.patience=1", "train.epochs=8"},
      {"train.schedule=plateau", "train.batch_size=2", "train.epochs=1", "train.optimizer=sgd"},
      {"nodes.loss.weight=[0.1,1,5]", "nodes.loss.ignore_index=1", "train.accumulate=2"},
      {"nodes.loss.reduction=sum", "train.optimizer=sgd"},
      {"nodes.norm.track_running_stats=false", "nodes.norm.recompute=true"},
  };
  for (const Overrides& overrides : settings) {
    INFO(overrides[0]);
    check_ranks_agree(classifier, overrides, classifier_rows(26), classifier_rows(18, 2));
  }
}

TEST_CASE("ranks: a model's own sums over the batch are the whole batch's") {
  const auto check = [](std::string_view nodes, std::string_view losses) {
    INFO(nodes, losses);
    check_ranks_agree(classifier_around(nodes, losses), {}, classifier_rows(26),
                      classifier_rows(17, 2));
  };
  for (const char* op : {"mean", "amax", "amin"}) {
    check(fmt::format(R"({{"name": "all", "op": "{}", "dim": 0}},
                         {{"name": "features", "op": "sub", "inputs": ["hidden", "all"]}})",
                      op),
          plain_loss);
  }
  check(R"({"name": "features", "op": "softmax", "dim": 0})", plain_loss);
  check(R"({"name": "turned", "op": "permute", "dims": [1, 0]}, {"op": "dropout", "p": 0.3},
           {"name": "gram", "op": "matmul", "inputs": ["dropout_0", "hidden"]},
           {"name": "mixed", "op": "matmul", "inputs": ["hidden", "gram"]},
           {"name": "small", "op": "mul", "inputs": ["mixed", 0.02]},
           {"name": "features", "op": "tanh"})",
        plain_loss);
  check(R"({"name": "once", "op": "linear", "out_features": 6}, {"op": "tanh"},
           {"name": "features", "op": "linear", "out_features": 6, "share": "once"})",
        plain_loss);
  check(plain_features, R"({"op": "cross_entropy", "inputs": ["logits", "label"]},
                           {"name": "root", "op": "sqrt"},
                           {"op": "mul", "inputs": ["w", "w"]}, {"name": "penalty", "op": "mean"},
                           {"name": "loss", "op": "add", "inputs": ["root", "penalty"]})");
}

TEST_CASE("ranks: any other mixing of samples is refused, by the node's name") {
  for (const char* nodes : {
           R"({"name": "turned", "op": "permute", "dims": [1, 0]},
              {"name": "culprit", "op": "matmul", "inputs": ["hidden", "turned"]},
              {"name": "features", "op": "matmul", "inputs": ["culprit", "hidden"]})",
           R"({"name": "culprit", "op": "select", "dim": 0, "index": 0},
              {"name": "features", "op": "add", "inputs": ["hidden", "culprit"]})",
           R"({"name": "culprit", "op": "reshape", "shape": [6, "batch"]},
              {"name": "features", "op": "permute", "dims": [1, 0]})",
       }) {
    const std::string model = classifier_around(nodes, plain_loss);
    const auto train = [&](Ranks& ranks) {
      trained_on(ranks, model, {}, classifier_rows(8), classifier_rows(8));
    };
    train(Ranks::alone());
    const std::string error = error_of([&] { on_ranks(2, train); });
    CHECK_MENTIONS(error, "`culprit` (");
    CHECK_MENTIONS(error, "mixes the samples of a batch");
  }
}

TEST_CASE("ranks: regression metrics merge, however far the targets are from 0") {
  const Arrays rows = line_rows({1000, 1001, 1002, 1003, 1004, 1005, 1006},
                                {1000.5, 1001, 1001.5, 1003, 1004.25, 1005, 1007});
  check_ranks_agree(
      line, {"train.batch_size=5", "train.optimizer.lr=0", R"(train.metrics=["r2","mae","rmse"])"},
      rows, rows);
}

TEST_CASE("ranks: a large mean costs batch norm's variance no digits") {
  constexpr std::string_view model = R"({
    "inputs": {"x": {"shape": ["batch", 1]}, "y": {"shape": ["batch", 1]}},
    "nodes": [{"name": "norm", "op": "batch_norm", "momentum": 1},
              {"name": "loss", "op": "mse_loss", "inputs": ["norm", "y"]}],
    "train": {"loss": "loss", "batch_size": 4, "epochs": 1, "shuffle": false}})";
  const Arrays rows = line_rows({1e6F, 1e6F + 1, 1e6F + 2, 1e6F + 3}, {0, 0, 0, 0});
  on_ranks(3, [&](Ranks& ranks) {
    const Arrays weights = trained_on(ranks, model, {}, rows, rows).weights;
    CHECK(weights.at("norm.running_var").at(0) == doctest::Approx(5.0 / 3).epsilon(1e-6));
  });
}

TEST_CASE("ranks: gradients travel while backward goes on") {
  constexpr std::string_view model = R"({
    "inputs": {"x": {"shape": ["batch", 4]}, "label": {"shape": ["batch"], "dtype": "int32"}},
    "nodes": [{"op": "linear", "out_features": 200},
              {"op": "linear", "out_features": 200, "repeat": 5}, {"op": "linear", "out_features": 400},
              {"name": "logits", "op": "linear", "out_features": 3},
              {"name": "loss", "op": "cross_entropy", "inputs": ["logits", "label"]}],
    "train": {"loss": "loss", "optimizer": "sgd", "batch_size": 8, "epochs": 1}})";
  on_ranks(2, [&](Ranks& ranks) {
    LoadedModel loaded = instance_on(ranks, model);
    Stepper stepper(loaded);
    const Graph part = ranks.part_of(stepper.graph(8));
    const int64_t parameters = 4 * 200 + 5 * 200 * 200 + 200 * 400 + 400 * 3 + 6 * 200 + 400 + 3;
    // With the loss's sum and its count of labels, and nothing twice.
    CHECK(traffic_of(part).bytes == (parameters + 2) * size_of(DType::float32));

    int under_way = 0;
    int products_overlapped = 0;
    for (const KernelReport& kernel : stepper.program(8).report().kernels) {
      under_way += int{kernel.name == "all_reduce"} - int{kernel.name == "await"};
      if (under_way > 0 && kernel.name.starts_with("dense")) ++products_overlapped;
    }
    CHECK(products_overlapped >= 5);
    const int64_t before = overlapped_calls();
    fit(loaded, dataset_of(loaded, classifier_rows(8)));
    CHECK(overlapped_calls() - before >= products_overlapped);
  });
  check_ranks_agree(model, {}, classifier_rows(16), classifier_rows(4));
}

TEST_CASE("ranks: all start from the weights of rank 0, and stop when one asks to") {
  std::vector<Arrays> weights(3);
  on_ranks(3, [&](Ranks& ranks) {
    LoadedModel loaded = instance_on(ranks, classifier);
    loaded.write("logits.bias", Array({3}, std::vector<float>(3, ranks.rank())));
    int asked = 0;
    const FitResult result = fit(loaded, dataset_of(loaded, classifier_rows(64)), {},
                                 {.should_stop = [&] { return ranks.rank() == 2 && ++asked > 5; }});
    CHECK(result.ending == Ending::interrupted);
    CHECK(result.step == 5);
    weights[ranks.rank()] = read_all(loaded.weights());
  });
  check_close(weights[2], weights[0]);
}

TEST_CASE("ranks: NaN in one share stops all at that step, with the last good weights") {
  constexpr std::string_view model = R"({
    "inputs": {"x": {"shape": ["batch", 1]}, "y": {"shape": ["batch", 1]}},
    "nodes": [{"name": "log", "op": "log"}, {"name": "guess", "op": "linear", "out_features": 1},
              {"name": "loss", "op": "mse_loss", "inputs": ["guess", "y"]}],
    "train": {"loss": "loss", "batch_size": 2, "epochs": 1, "shuffle": false}})";
  const Arrays rows = line_rows({1, 2, 3, 4, 5, -1, 7, 8}, {1, 2, 3, 4, 5, 6, 7, 8});
  const Arrays expected = trained_weights(model, {"train.max_steps=2"}, rows);
  std::vector<Arrays> weights(2);
  on_ranks(2, [&](Ranks& ranks) {
    LoadedModel loaded = instance_on(ranks, model);
    CHECK_MENTIONS(error_of([&] { fit(loaded, dataset_of(loaded, rows)); }),
                   "at step 3, first in `log`");
    weights[ranks.rank()] = read_all(loaded.weights());
  });
  for (const Arrays& kept : weights) check_close(kept, expected);
}

/// What each of three ranks throws, after which they must still be able to work together.
std::vector<std::string> errors_on_ranks(const std::function<void(Ranks&)>& work) {
  std::vector<std::string> errors(3);
  on_ranks(3, [&](Ranks& ranks) {
    errors[ranks.rank()] = error_of([&] { ranks.together([&] { work(ranks); }); });
    CHECK(ranks.largest(ranks.rank()) == 2);
  });
  return errors;
}

TEST_CASE("ranks: an error on one is thrown on all") {
  const auto check = [](const char* message, const std::function<void(Ranks&)>& work) {
    const std::vector<std::string> errors = errors_on_ranks(work);
    for (const std::string& error : errors) CHECK_MENTIONS(error, message);
    CHECK_MENTIONS(errors[0], "on rank 2 (");
  };
  check("the disk is full", [](Ranks& ranks) {
    LoadedModel loaded = instance_on(ranks, classifier);
    fit(loaded, dataset_of(loaded, classifier_rows(16)), {}, {.on_epoch = [&](const Object&) {
          if (ranks.rank() == 2) throw Error("the disk is full");
        }});
  });
  check("the training data differs from that of rank 0", [](Ranks& ranks) {
    trained_on(ranks, classifier, {}, classifier_rows(16, ranks.rank() / 2), classifier_rows(4));
  });
  check("the model differs from that of rank 0", [](Ranks& ranks) {
    trained_on(ranks, classifier, {fmt::format("train.seed={}", ranks.rank() / 2)},
               classifier_rows(16), classifier_rows(4));
  });
  // Within a step, where the others wait for this rank's sums.
  check("99", [](Ranks& ranks) {
    LoadedModel loaded = instance_on(ranks, classifier, {"train.batch_size=6"});
    Stepper stepper(loaded);
    Arrays feed = classifier_rows(2);
    if (ranks.rank() == 2) feed["label"].set(1, 99);
    StepScalars().add_to(feed, stepper.program(6));
    stepper.program(6).run(feed);
  });
}

TEST_CASE("ranks: one that ends or takes another way leaves none waiting") {
  const auto only_first_meets = [](Ranks& ranks) {
    if (ranks.leads()) ranks.meet();
  };
  for (const std::string& error : errors_on_ranks(only_first_meets)) {
    CHECK_MENTIONS(error, "the ranks are out of step");
  }
}

TEST_CASE("ranks: a host's cores are divided among those that may use them") {
  CHECK(fair_share_of_cores(0b1100, {0b1100, 0b0011}) == 2);
  CHECK(fair_share_of_cores(0b111111, {0b111111, 0b111111, 0b111111}) == 2);
  CHECK(fair_share_of_cores(0b11110, {0b11110, 0b11110, 0b00001}) == 2);
  CHECK(fair_share_of_cores(0b11, {0b11, 0b11, 0b11, 0b11}) == 1);
}

}  // namespace
}  // namespace dagweft::fixtures
