#include <cmath>

#include <dagweft/runtime/predict/predictor.hpp>
#include <dagweft/tests/train/ragged_fixtures.hpp>
#include <dagweft/tests/train/thread_ranks.hpp>

namespace dagweft::fixtures {
namespace {

TEST_CASE("ragged: a regression's loss and metrics are those of the real steps") {
  LoadedModel loaded =
      loaded_model_of(step_regressor(), {R"(train.metrics=["mae", "rmse", "r2"])"});
  const Arrays rows = sequences(random_lengths(14, 9));
  const Dataset data = dataset_of(loaded, rows);
  const Arrays predicted = Predictor(loaded).predict(data);
  CHECK(predicted.at("out.lengths") == rows.at("x.lengths"));
  const Array& y = rows.at("y");
  REQUIRE(predicted.at("out").shape() == y.shape());
  const auto steps = static_cast<double>(y.shape()[0]);
  double absolute = 0;
  double squared = 0;
  double r2 = 0;
  for (const int64_t column : {0, 1}) {
    double errors = 0;
    double sum = 0;
    double squares = 0;
    for (int64_t at = column; at < y.size(); at += 2) {
      const double error = predicted.at("out").at(at) - y.at(at);
      absolute += std::abs(error) / (2 * steps);
      errors += error * error;
      sum += y.at(at);
      squares += y.at(at) * y.at(at);
    }
    squared += errors / (2 * steps);
    r2 += (1 - errors / (squares - sum * sum / steps)) / 2;
  }
  const Object figures = Evaluator(loaded).evaluate(data);
  CHECK(figures["loss"].number() == doctest::Approx(squared));
  CHECK(figures["mae"].number() == doctest::Approx(absolute));
  CHECK(figures["rmse"].number() == doctest::Approx(std::sqrt(squared)));
  CHECK(figures["r2"].number() == doctest::Approx(r2));
}

TEST_CASE("ragged: padded labels count in no loss or metric") {
  const std::string per_step =
      R"({"name": "out", "op": "linear", "inputs": ["x"], "out_features": )";
  for (const std::string& model : {
           tagger(),
           sequence_model(per_step + R"(2},
             {"name": "flat", "op": "flatten", "start_dim": 0, "end_dim": 1},
             {"name": "all", "op": "flatten", "inputs": ["tags"], "start_dim": 0},
             {"name": "loss", "op": "cross_entropy", "inputs": ["flat", "all"]})"),
           sequence_model(per_step + R"(1},
             {"name": "loss", "op": "binary_cross_entropy_with_logits", "inputs": ["out", "tags"]})"),
       }) {
    INFO(model);
    LoadedModel loaded = loaded_model_of(model, {R"(train.metrics=["accuracy"])"});
    const Arrays rows = sequences(random_lengths(14, 9));
    const Dataset data = dataset_of(loaded, rows);
    CHECK(batching_for_loss(loaded, loaded.network(), data).kind == Batching::Kind::buckets);
    const Array scores = Predictor(loaded).predict(data).at("out");
    const std::span<const int32_t> tags = rows.at("tags").ints();
    double loss = 0;
    double hits = 0;
    for (int64_t step = 0; step < std::ssize(tags); ++step) {
      const double odds =
          scores.shape()[1] == 1 ? scores.at(step) : scores.at(2 * step + 1) - scores.at(2 * step);
      loss += std::log1p(std::exp(tags[step] == 1 ? -odds : odds));
      hits += (odds > 0) == (tags[step] == 1) ? 1 : 0;
    }
    const Object figures = Evaluator(loaded).evaluate(data);
    CHECK(figures["loss"].number() == doctest::Approx(loss / static_cast<double>(tags.size())));
    CHECK(figures["accuracy"].number() == doctest::Approx(hits / static_cast<double>(tags.size())));
  }
}

TEST_CASE("ragged: a padded batch gives the update of its samples without padding") {
  for (const std::string& model : {tagger(), step_regressor()}) {
    const Arrays rows = sequences({2, 7, 3, 1});
    // Under `always`, samples this short keep their own lengths.
    check_close(
        trained_weights(model, {"train.batch_size=4"}, rows),
        trained_weights(model, {"train.batch_size=1", "train.accumulate=4", "data.padding=always"},
                        rows));
  }
}

TEST_CASE("ragged: a state taken at any moment leads to the same bits and records") {
  struct Training {
    LoadedModel loaded = loaded_model_of(
        tagger(),
        {"train.accumulate=2", "train.optimizer.type=adam", R"(train.metrics=["accuracy"])"});
    Trainer trainer{loaded, dataset_of(loaded, sequences(random_lengths(19, 20))),
                    dataset_of(loaded, sequences({3, 30, 4}))};

    void advance() {
      REQUIRE((trainer.is_at_end_of_epoch() ? trainer.close_epoch() : trainer.train_batch()));
    }
    std::pair<Arrays, std::vector<Object>> finish() {
      while (!trainer.is_finished()) advance();
      return {read_all(trainer.result()), trainer.records().all()};
    }
  };
  const auto expected = Training().finish();
  Training source;
  for (int moment = 0; !source.trainer.is_finished(); ++moment, source.advance()) {
    if (moment % 3 != 2) continue;
    Training resumed;
    resumed.trainer.restore(source.trainer.state());
    CHECK(resumed.finish() == expected);
  }
}

TEST_CASE("ragged: ranks train and measure as one process does") {
  for (const std::string& model : {tagger(), step_regressor()}) {
    const auto train = [&](Ranks& ranks) {
      LoadedModel loaded(document_of(model),
                         make_onednn_backend({.threads = 1, .communicator = ranks.steps()}), {},
                         ranks);
      const FitResult result = fit(loaded, dataset_of(loaded, sequences(random_lengths(13, 12))),
                                   dataset_of(loaded, sequences({3, 9, 4})));
      Arrays results = read_all(loaded.weights());
      const Object last = result.records.back();
      for (const Member& figure : last) {
        results[figure.key] = Array({}, {static_cast<float>(figure.value.number())});
      }
      return results;
    };
    Arrays shared;
    on_ranks(3, [&](Ranks& ranks) {
      Arrays own = train(ranks);
      if (ranks.leads()) shared = std::move(own);
    });
    check_close(shared, train(Ranks::alone()), 1e-4);
  }
}

TEST_CASE("ragged: training says so if lengths cannot be mixed") {
  const std::string model =
      sequence_model(R"({"name": "pool", "op": "mean", "inputs": ["x"], "dim": 1},
    {"name": "out", "op": "linear", "out_features": 2},
    {"name": "loss", "op": "cross_entropy", "inputs": ["out", "label"]})");
  LoadedModel loaded = loaded_model_of(model);
  std::string notes;
  const FitResult result = fit(loaded, dataset_of(loaded, sequences({3, 5, 3, 3, 3, 3, 2})), {},
                               {.on_note = [&](const std::string& note) { notes += note; }});
  CHECK_MENTIONS(notes, "`pool` would read padding");
  CHECK(result.step == 2 * 4);
}

}  // namespace
}  // namespace dagweft::fixtures
