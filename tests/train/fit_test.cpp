#include <cmath>

#include <dagweft/tests/train/fixtures.hpp>

namespace dagweft::fixtures {
namespace {

/// Everything that a checkpoint has to carry.
Overrides stateful_settings() {
  return {"train.epochs=6",
          "train.accumulate=2",
          "train.warmup_steps=3",
          R"(train.schedule={"type": "plateau", "patience": 0, "threshold": 0.2, "factor": 0.5})",
          R"(train.average_weights={"type": "ema", "decay": 0.7})",
          R"(train.early_stopping={"patience": 2, "min_delta": 0.05})",
          R"(train.metrics=["accuracy", "auc"])"};
}

struct Training {
  explicit Training(const Overrides& overrides)
      : loaded(loaded_model_of(classifier, overrides)),
        trainer(loaded, dataset_of(loaded, classifier_rows(37)),
                dataset_of(loaded, classifier_rows(11, 2))) {}

  void advance() {
    REQUIRE((trainer.is_at_end_of_epoch() ? trainer.close_epoch() : trainer.train_batch()));
  }
  std::pair<Arrays, std::vector<Object>> finish() {
    while (!trainer.is_finished()) advance();
    return {read_all(trainer.result()), trainer.records().all()};
  }

  LoadedModel loaded;
  Trainer trainer;
};

TEST_CASE("fit: it learns, and records each epoch") {
  LoadedModel loaded = loaded_model_of(classifier, {"train.epochs=15", "train.schedule=cosine"}, 1);
  std::vector<Object> heard;
  const FitResult result = fit(
      loaded, dataset_of(loaded, classifier_rows(800)), dataset_of(loaded, classifier_rows(100, 2)),
      {.on_epoch = [&](const Object& record) { heard.push_back(record); }});
  CHECK(result.ending == Ending::completed);
  REQUIRE(heard == result.records.all());
  CHECK(heard.back()["epoch"].integer() == 15);
  CHECK(heard.back()["step"].integer() == 15 * 100);
  CHECK(heard.back()["val_accuracy"].number() > 0.9);
}

TEST_CASE("fit: a state taken at any moment leads to the same bits and records") {
  const auto expected = Training(stateful_settings()).finish();
  Training source(stateful_settings());
  for (int moment = 0; !source.trainer.is_finished(); ++moment) {
    if (moment % 5 < 2) {
      INFO("after ", moment);
      Training resumed(stateful_settings());
      resumed.trainer.restore(source.trainer.state());
      CHECK(resumed.finish() == expected);
    }
    source.advance();
  }
}

TEST_CASE("fit: ten steps equal six, a resume and four") {
  const auto limited_to = [](const char* steps) {
    return Overrides{R"(train.schedule={"type": "exponential", "gamma": 0.5})",
                     std::string("train.max_steps=") + steps};
  };
  Training first(limited_to("6"));
  first.finish();
  Training second(limited_to("10"));
  second.trainer.restore(first.trainer.state());
  CHECK(second.finish() == Training(limited_to("10")).finish());
  CHECK_MENTIONS(error_of([&] { first.trainer.restore(second.trainer.state()); }),
                 "asks for only 6");
}

TEST_CASE("fit: early stopping keeps the best epoch's weights") {
  // `w` goes 0.8, 0.64, 0.512, 0.41, and the validation data wants 0.6.
  LoadedModel loaded =
      loaded_model_of(line, {"train.epochs=50", "train.early_stopping.patience=2"});
  const FitResult result = fit(loaded, dataset_of(loaded, line_rows({1}, {0})),
                               dataset_of(loaded, line_rows({1}, {0.6F})));
  CHECK(result.ending == Ending::stopped_early);
  CHECK(result.records.size() == 4);
  CHECK(result.best_epoch == 2);
  CHECK(loaded.read("w").at(0) == doctest::Approx(0.64));
}

TEST_CASE("fit: early stopping keeps no copy of a frozen weight") {
  Training training({"nodes.hidden.trainable=false", "train.early_stopping.patience=1"});
  const Array frozen = training.loaded.read("hidden.weight");
  CHECK(training.finish().first.at("hidden.weight") == frozen);
  const Arrays state = read_all(training.trainer.state());
  CHECK(!state.contains("hidden.weight:best"));
  CHECK(state.contains("logits.weight:best"));
  CHECK(state.contains("norm.running_mean:best"));
}

TEST_CASE("fit: going back from NaN leaves frozen weights as they were given") {
  LoadedModel loaded =
      loaded_model_of(classifier, {"nodes.hidden.trainable=false", "train.optimizer.lr=1e38"});
  const Array given({16, 4}, std::vector<float>(64, 0.5F));
  loaded.write("hidden.weight", given);
  CHECK_THROWS_AS(fit(loaded, dataset_of(loaded, classifier_rows(40))), NonFiniteError);
  CHECK(loaded.read("hidden.weight") == given);
}

TEST_CASE("fit: a step limit within the first pass is pointed out") {
  LoadedModel loaded = loaded_model_of(classifier, {"train.max_steps=2"});
  std::string notes;
  const FitResult result = fit(loaded, dataset_of(loaded, classifier_rows(80)), {},
                               {.on_note = [&](const std::string& note) { notes += note; }});
  CHECK_MENTIONS(notes, "after 16 of the 80 rows");
  CHECK(result.records[0]["step"].integer() == 2);
}

TEST_CASE("fit: it stops when asked, and a second fit starts the optimizer afresh") {
  LoadedModel loaded = loaded_model_of(classifier);
  const Dataset rows = dataset_of(loaded, classifier_rows(32));
  int asked = 0;
  const FitResult result = fit(loaded, rows, {}, {.should_stop = [&] { return ++asked > 3; }});
  CHECK(result.ending == Ending::interrupted);
  CHECK(result.step == 3);
  loaded.reset();
  fit(loaded, rows);
  CHECK(read_all(loaded.weights()) == trained_weights(classifier, {}, classifier_rows(32)));
}

TEST_CASE("fit: a debug node logs its value and its gradient, and changes nothing") {
  const Arrays rows = line_rows({1, 3}, {0, 0});
  const Overrides overrides = {"train.batch_size=2", "nodes.guess.debug=true"};
  LoadedModel loaded = loaded_model_of(line, overrides);
  std::vector<std::string> lines;
  fit(loaded, dataset_of(loaded, rows), {},
      {.on_debug = [&](const std::string& text) { lines.push_back(text); }});
  CHECK(lines == std::vector<std::string>{
                     "step 1, `guess`: shape [2, 1], min 1, max 3, mean 2, NaN 0",
                     "step 1, `grad.guess`: shape [2, 1], min 1, max 3, mean 2, NaN 0"});
  CHECK(read_all(loaded.weights()) == trained_weights(line, {"train.batch_size=2"}, rows));
}

TEST_CASE("fit: a non-finite value names its step and node, and leaves the last good weights") {
  Overrides overrides = {"train.epochs=2", R"(train.optimizer={"type": "adam", "lr": 0.01})"};
  const std::string logarithm = R"(nodes=[{"name": "bad", "op": "log", "inputs": ["x"]},
      {"op": "mul", "inputs": ["bad", "w"]}, {"name": "guess", "op": "relu"},
      {"name": "loss", "op": "mse_loss", "inputs": ["guess", "y"]}])";
  overrides.push_back(logarithm);
  SUBCASE("through a ReLU") {}
  SUBCASE("through a tanh") { overrides.emplace_back("nodes.guess.op=tanh"); }
  SUBCASE("past clipping") { overrides.emplace_back("train.clip_grad_value=0.1"); }
  SUBCASE("with a checkpoint at each step") {
    overrides.emplace_back("train.checkpoint_seconds=0");
  }

  std::vector<float> x(20, 2);
  x[12] = -1;
  const Arrays rows = line_rows(x, std::vector<float>(20));
  LoadedModel loaded = loaded_model_of(line, overrides);
  const std::string error = error_of([&] { fit(loaded, dataset_of(loaded, rows)); });
  CHECK_MENTIONS(error, "at step 13, first in `bad` (log)");
  overrides.emplace_back("train.max_steps=12");
  CHECK(read_all(loaded.weights()) == trained_weights(line, overrides, rows));
}

TEST_CASE("fit: a non-finite value is traced in a gradient, a later epoch and validation") {
  const auto failure = [](const Overrides& overrides, const Arrays& train,
                          const Arrays& validation) {
    LoadedModel loaded = loaded_model_of(line, overrides);
    std::string error =
        error_of([&] { fit(loaded, dataset_of(loaded, train), dataset_of(loaded, validation)); });
    CHECK(std::isfinite(loaded.read("w").at(0)));
    return error;
  };
  const std::string root =
      R"(nodes=[{"op": "mul", "inputs": ["x", "w"]}, {"name": "guess", "op": "sqrt"},
      {"name": "loss", "op": "mse_loss", "inputs": ["guess", "y"]}])";
  const Arrays ones = line_rows({1}, {1});
  CHECK_MENTIONS(failure({root}, line_rows({1, 0}, {1, 1}), ones),
                 "at step 2, first in the gradient of `guess`");
  CHECK_MENTIONS(failure({root}, ones, line_rows({1, -1}, {1, 1})),
                 "samples 2 to 2, first in `guess` (sqrt)");
  // Each step multiplies `w` by -1999, so its square overflows at the seventh.
  CHECK_MENTIONS(failure({"train.epochs=9", "train.optimizer.lr=1000"}, line_rows({1}, {0}),
                         line_rows({0}, {0})),
                 "at step 7, first in `loss`");
}

TEST_CASE("fit: what cannot be trained is refused") {
  const auto refusal = [](const Overrides& overrides) {
    return error_of([&] { trained_weights(line, overrides, line_rows({1}, {1})); });
  };
  CHECK_MENTIONS(refusal({"parameters.w.trainable=false"}), "nothing to train");
  CHECK_MENTIONS(refusal({"train.loss=null"}), "names no loss");
  CHECK_MENTIONS(refusal({"train.monitor=val_loss"}), "without validation data");
}

TEST_CASE("weights: missing, misshapen and unused arrays are all reported") {
  LoadedModel loaded = loaded_model_of(classifier);
  const Arrays initial = read_all(loaded.weights());
  Arrays offered = initial;
  offered.erase("norm.bias");
  offered.erase("norm.num_batches_tracked");
  offered["logits.weight"] = Array({10, 16});
  offered["head.bias"] = Array({3});
  offered["hidden.weight"].set(0, 42);

  const std::string error = error_of([&] { loaded.load(source_of(offered), {}); });
  CHECK_MENTIONS(error, "missing from the weights: `norm.bias`\n");
  CHECK_MENTIONS(error, "`logits.weight` must be [3, 16], but is [10, 16]");
  CHECK_MENTIONS(error, "unused in the weights: `head.bias`");
  CHECK(read_all(loaded.weights()) == initial);

  CHECK_MENTIONS(error, R"(`load_weights(FILE, {"logits", "norm"})`)");
  CHECK_MENTIONS(error_of([&] { loaded.load(source_of(offered), {.fresh = {"logits"}}); }),
                 "missing from the weights: `norm.bias`\n");

  CHECK(loaded.load(source_of(offered), {.fresh = {"logits", "norm.bias"}}).size() == 1);
  CHECK(loaded.read("hidden.weight").at(0) == 42);
  CHECK(loaded.read("logits.weight") == initial.at("logits.weight"));
  CHECK_MENTIONS(error_of([&] { loaded.write("hiden.weight", Array()); }),
                 "did you mean `hidden.weight`?");
}

}  // namespace
}  // namespace dagweft::fixtures
