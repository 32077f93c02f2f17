// Sparse embeddings. The crosscheck compares their arithmetic with `SparseAdam`'s.

#include <random>

#include <dagweft/tests/ops/trial.hpp>
#include <dagweft/tests/train/fixtures.hpp>
#include <dagweft/tests/train/thread_ranks.hpp>
#include <dagweft/train/settings_check.hpp>

namespace dagweft::fixtures {
namespace {

/// One table of 600 rows, which `query` reads once for a sample and `words` 20 times.
constexpr std::string_view searcher = R"({
  "vars": {"sparse": true},
  "inputs": {"id": {"shape": ["batch"], "dtype": "int32"},
             "ids": {"shape": ["batch", 20], "dtype": "int32"}, "y": {"shape": ["batch", 1]}},
  "nodes": [{"name": "query", "op": "embedding", "inputs": ["id"], "num_embeddings": 600,
             "embedding_dim": 70, "sparse": "$sparse"},
            {"name": "words", "op": "embedding", "inputs": ["ids"], "num_embeddings": 600,
             "embedding_dim": 70, "sparse": "$sparse", "share": "query"},
            {"name": "text", "op": "mean", "dim": 1},
            {"name": "both", "op": "mul", "inputs": ["query", "text"]},
            {"name": "score", "op": "linear", "out_features": 1},
            {"name": "loss", "op": "mse_loss", "inputs": ["score", "y"]}],
  "outputs": ["score"],
  "train": {"loss": "loss", "optimizer": {"type": "adam", "lr": 0.01, "eps": 0.001},
            "batch_size": 8, "epochs": 2, "shuffle": false}})";

constexpr int64_t search_width = 70;

/// They name only the rows below `limit`.
Arrays search_rows(int64_t count, int limit = 500) {
  std::mt19937 random(count);
  const auto ids = [&](const Shape& shape) {
    return test::random_array({shape, DType::int32}, 0, limit - 1, random);
  };
  return {{"id", ids({count})},
          {"ids", ids({count, 20})},
          {"y", test::random_array({{count, 1}}, -1, 1, random)}};
}

Overrides joined(Overrides first, const Overrides& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::vector<float> table_row(const Arrays& weights, int64_t row) {
  const auto values = weights.at("query.weight").floats().subspan(row * search_width, search_width);
  return {values.begin(), values.end()};
}

TEST_CASE("sparse: an optimizer that leaves unread rows alone gives the dense result") {
  const std::vector<Overrides> settings = {
      {},
      {"train.clip_grad_norm=0.05", "train.clip_grad_value=0.01"},
      {"train.accumulate=2", "train.clip_grad_norm=0.05"},
      {"train.accumulate=3", "train.batch_size=2"},
      {"train.average_weights=ema"},
      {"nodes.words.padding_idx=3", "nodes.query.padding_idx=5"},
      {"nodes.words.trainable=false"},
      {"nodes.words.recompute=true", "nodes.text.recompute=true"},
      {"train.freeze=query"},
      {R"(train.lora={"nodes": ["score"], "modules_to_save": ["query"]})"}};
  for (const char* optimizer : {R"(train.optimizer={"type": "sgd", "lr": 0.02})",
                                R"(train.optimizer={"type": "adagrad", "eps": 0.001})"}) {
    for (const Overrides& setting : settings) {
      const Overrides overrides = joined({optimizer}, setting);
      INFO(optimizer, ", ", overrides.back());
      for (const Arrays& rows : {search_rows(21), search_rows(21, 7)}) {
        check_close(trained_weights(searcher, overrides, rows),
                    trained_weights(searcher, joined(overrides, {"vars.sparse=false"}), rows));
      }
    }
  }
}

TEST_CASE("sparse: decay and momentum act on the rows that a batch reads, and on no others") {
  // Each batch reads all of the first three rows. `eps` is too small for its place to matter.
  const Arrays rows = search_rows(24, 3);
  const Arrays initial = read_all(loaded_model_of(searcher).weights());
  for (const std::string optimizer :
       {R"("sgd")", R"("adam", "eps": 1e-20)", R"("adamw", "eps": 1e-20)", R"("adagrad")",
        R"("rmsprop", "momentum": 0.5, "centered": true)"}) {
    INFO(optimizer);
    const Overrides overrides = {R"(train.optimizer={"lr": 0.01, "weight_decay": 0.3, "type": )" +
                                 optimizer + "}"};
    const Arrays sparse = trained_weights(searcher, overrides, rows);
    const Arrays dense = trained_weights(searcher, joined(overrides, {"vars.sparse=false"}), rows);
    const auto first_row = [](const Arrays& weights) {
      return Arrays{{"row", Array({search_width}, table_row(weights, 0))}};
    };
    check_close(first_row(sparse), first_row(dense), 1e-4);
    CHECK(table_row(sparse, 3) == table_row(initial, 3));
    CHECK(table_row(dense, 3) != table_row(initial, 3));
  }
}

TEST_CASE("sparse: a row stands still in the steps that do not read it") {
  Arrays rows = search_rows(24);
  rows.at("id").set(0, 599);
  const Arrays initial = read_all(loaded_model_of(searcher).weights());
  const Arrays first = trained_weights(searcher, {"train.max_steps=1"}, rows);
  CHECK(table_row(first, 599) != table_row(initial, 599));
  CHECK(table_row(trained_weights(searcher, {"train.max_steps=3"}, rows), 599) ==
        table_row(first, 599));
}

TEST_CASE("sparse: accumulated batches update the rows of one large batch") {
  const Arrays rows = search_rows(29);
  check_close(trained_weights(searcher, {"train.batch_size=4", "train.accumulate=3"}, rows),
              trained_weights(searcher, {"train.batch_size=12"}, rows));
}

TEST_CASE("sparse: any number of threads or ranks gives the reference's result") {
  // The last batch of two rows leaves a rank without any.
  const Arrays rows = search_rows(18);
  for (const Overrides& overrides : {Overrides{"nodes.words.padding_idx=3"},
                                     {"train.accumulate=2", "train.clip_grad_norm=0.1"}}) {
    INFO(overrides[0]);
    const auto trained_by = [&](std::unique_ptr<Backend> backend, Ranks& ranks) {
      LoadedModel loaded(document_of(searcher, overrides), std::move(backend), {}, ranks);
      fit(loaded, dataset_of(loaded, rows));
      return read_all(loaded.weights());
    };
    const auto on_threads = [&](int threads, Ranks& ranks) {
      return trained_by(make_onednn_backend({.threads = threads,
                                             .communicator = ranks.steps(),
                                             .poison_dead_buffers = true,
                                             .split_small_work = true}),
                        ranks);
    };
    const Arrays expected = trained_by(make_reference_backend(), Ranks::alone());
    for (const int threads : {1, 3, 16}) {
      const Arrays trained = on_threads(threads, Ranks::alone());
      check_close(trained, expected);
      CHECK(trained == on_threads(threads, Ranks::alone()));
    }
    std::vector<Arrays> results(3);
    on_ranks(3, [&](Ranks& ranks) { results[ranks.rank()] = on_threads(1 + ranks.rank(), ranks); });
    for (const Arrays& result : results) check_close(result, expected);
  }
}

TEST_CASE("sparse: a step's memory and arithmetic do not grow with the table") {
  const auto costs = [](const std::string& rows, const std::string& setting) {
    LoadedModel loaded = loaded_model_of(searcher, {"nodes.query.num_embeddings=" + rows,
                                                    "nodes.words.num_embeddings=" + rows, setting});
    Stepper stepper(loaded);
    const ProgramReport report = loaded.plan(stepper.graph(8));
    double flops = 0;
    for (const auto& kernel : report.kernels) flops += kernel.flops;
    return std::tuple(report.arena_bytes, report.kernels.size(), flops);
  };
  for (const char* setting :
       {"train.clip_grad_norm=1", "train.accumulate=2", "train.optimizer=sgd"}) {
    INFO(setting);
    CHECK(costs("1000", setting) == costs("100000", setting));
  }
}

TEST_CASE("sparse: what would change unread rows is refused with its cause") {
  const auto fault = [](const Overrides& overrides) {
    return render(check_model(document_of(searcher, overrides)));
  };
  const std::string tied = R"(nodes.both={"name": "both", "op": "linear", "out_features": 600,
                                          "bias": false, "share": "query"})";
  const std::string momentum = R"(train.optimizer={"type": "sgd", "momentum": 0.9})";
  CHECK_MENTIONS(fault({tied}), "`both` (linear) gives `query.weight` a dense gradient");
  CHECK_MENTIONS(fault({"nodes.words.sparse=false"}), "`words` (embedding) gives");
  CHECK_MENTIONS(fault({momentum}), "the momentum of `sgd` moves rows");
  CHECK_MENTIONS(fault({"train.optimizer=sgd", "train.schedule=one_cycle"}), "`one_cycle`");
  CHECK_MENTIONS(fault({R"(train.groups={"query": {"type": "muon"}})"}), "`muon` changes all rows");
  CHECK(fault({tied, "train.freeze=query"}).empty());
  CHECK(fault({momentum, R"(train.groups={"query.weight": {"type": "adam"}})"}).empty());
  CHECK(fault({"train.optimizer=muon"}).empty());
}

}  // namespace
}  // namespace dagweft::fixtures
