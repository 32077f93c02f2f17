#include <dagweft/tests/train/fixtures.hpp>
#include <dagweft/train/settings_check.hpp>
#include <dagweft/train/sizing/footprint.hpp>

namespace dagweft::fixtures {
namespace {

/// `guess = a * b * x`. Each factor has a loss of its own.
constexpr std::string_view two_factors = R"({
  "inputs": {"x": {"shape": ["batch", 1]}, "y": {"shape": ["batch", 1]}},
  "parameters": {"a": {"shape": [1], "init": "ones"}, "b": {"shape": [1], "init": "ones"}},
  "nodes": [
    {"op": "mul", "inputs": ["a", "b"]},
    {"name": "guess", "op": "mul", "inputs": ["mul_0", "x"]},
    {"name": "squared", "op": "mse_loss", "inputs": ["guess", "y"]},
    {"name": "size", "op": "mean", "inputs": ["guess"]}
  ],
  "train": {
    "losses": {"a": {"loss": "squared"}, "b": {"loss": "size", "optimizer": {"type": "sgd", "lr": 0.5}}},
    "optimizer": {"type": "sgd", "lr": 0.1}, "batch_size": 1, "epochs": 1, "shuffle": false
  }
})";

constexpr std::string_view small_gan = R"({
  "inputs": {"x": {"shape": ["batch", 4]}},
  "blocks": {"judge": {"nodes": [
    {"op": "linear", "out_features": 8}, {"op": "batch_norm"}, {"op": "tanh"}, {"op": "linear", "out_features": 1}]}},
  "nodes": [
    {"op": "randn", "size": ["batch", 3]},
    {"name": "maker", "op": "linear", "out_features": 4},
    {"name": "critic", "op": "judge", "inputs": ["x"]},
    {"name": "verdict", "op": "judge", "inputs": ["maker"], "share": "critic"},
    {"op": "sub", "inputs": ["verdict", "critic"]},
    {"op": "softplus"},
    {"name": "tell", "op": "mean"},
    {"op": "neg", "inputs": ["verdict"]},
    {"op": "softplus"},
    {"name": "fool", "op": "mean"}
  ],
  "outputs": ["maker"],
  "train": {
    "losses": {"critic": {"loss": "tell", "schedule": "plateau"}, "maker": {"loss": "fool", "optimizer": "rmsprop"}},
    "schedule": "linear", "average_weights": "ema", "batch_size": 8, "epochs": 3
  }
})";

std::pair<double, double> factors_after(const Overrides& overrides, const Arrays& rows) {
  const Arrays weights = trained_weights(two_factors, overrides, rows);
  return {weights.at("a").at(0), weights.at("b").at(0)};
}

std::string faults_of_losses(const Overrides& overrides) {
  return render(check_model(document_of(two_factors, overrides)));
}

TEST_CASE("several losses: each changes its own weights, after the one before it") {
  // The gradient of `squared` for a is 2 (1 - 3) = -4. That of `size` for b is then the new a.
  LoadedModel loaded = loaded_model_of(two_factors);
  const Object record = fit(loaded, dataset_of(loaded, line_rows({1}, {3}))).records.back();
  CHECK(loaded.read("a").at(0) == doctest::Approx(1.4));
  CHECK(loaded.read("b").at(0) == doctest::Approx(1 - 0.5 * 1.4));
  CHECK(record["a.loss"].number() == 4);
  CHECK(record["b.loss"].number() == 1);
  CHECK(record["loss"].number() == 5);
  CHECK(loaded.network().graph.outputs[0].name == "guess");
}

TEST_CASE("several losses: a key that one leaves out is taken from `train`") {
  const Arrays row = line_rows({1}, {3});
  const auto [a, b] = factors_after({"train.warmup_steps=2", "train.losses.b.warmup_steps=0"}, row);
  CHECK(a == doctest::Approx(1.2));
  CHECK(b == doctest::Approx(1 - 0.5 * 1.2));
  CHECK(factors_after({"train.losses.a.clip_grad_value=1"}, row).first == doctest::Approx(1.1));
}

TEST_CASE("several losses: two that train one weight keep their own state, and average it once") {
  const Overrides both = {R"(train.losses.b.params=["a", "b"])", "train.optimizer.momentum=0.5",
                          "train.losses.b.optimizer.momentum=0.5"};
  // Step 1: a goes to 1.4 and then to 0.9, and b to 0.3. The momenta of a are -4 and 1.
  const double first = 0.9 - 0.1 * (0.5 * -4 + 2 * (0.9 * 0.3 - 3) * 0.3);
  const double second = first - 0.5 * (0.5 * 1 + 0.3);
  const Arrays rows = line_rows({1, 1}, {3, 3});
  CHECK(factors_after(both, rows).first == doctest::Approx(second));
  Overrides averaged = both;
  averaged.emplace_back(R"(train.average_weights={"type": "swa", "start_epoch": 1})");
  CHECK(factors_after(averaged, rows).first == doctest::Approx((0.9 + second) / 2));
}

TEST_CASE("several losses: each accumulates its own gradients") {
  const auto [a, b] = factors_after({"train.accumulate=2"}, line_rows({1, 1}, {3, 5}));
  CHECK(a == doctest::Approx(1.6));
  CHECK(b == doctest::Approx(1 - 0.5 * (1 + 1.6) / 2));
}

TEST_CASE("several losses: running statistics move once for each use in a batch") {
  const Arrays weights =
      trained_weights(small_gan, {"train.average_weights=null"}, classifier_rows(16));
  CHECK(weights.at("critic.batch_norm_0.num_batches_tracked").at(0) == 2 * 2 * 3);
}

TEST_CASE("several losses: a run that is resumed within an epoch ends with the same bits") {
  const Arrays rows = classifier_rows(20);
  LoadedModel whole = loaded_model_of(small_gan);
  const FitResult expected = fit(whole, dataset_of(whole, rows), dataset_of(whole, rows));

  LoadedModel first = loaded_model_of(small_gan);
  Trainer stopped(first, dataset_of(first, rows), dataset_of(first, rows));
  for (int batch = 0; batch < 5; ++batch) {
    if (stopped.is_at_end_of_epoch()) stopped.close_epoch();
    stopped.train_batch();
  }
  LoadedModel second = loaded_model_of(small_gan);
  Trainer resumed(second, dataset_of(second, rows), dataset_of(second, rows));
  resumed.restore(source_of(read_all(stopped.state())));
  const FitResult result = fit_in_memory(resumed, {});
  resumed.keep_result();
  CHECK(read_all(second.weights()) == read_all(whole.weights()));
  CHECK(Json(result.records.back()) == Json(expected.records.back()));
  CHECK(result.records.back()["val_maker.loss"].is_number());
}

TEST_CASE("several losses: the footprint has the step of each") {
  LoadedModel both = loaded_model_of(small_gan);
  LoadedModel one = loaded_model_of(small_gan, {R"(train.losses={"critic": {"loss": "tell"}})"});
  CHECK(training_footprint(both).variable_bytes > training_footprint(one).variable_bytes);
  CHECK(training_footprint(both).step_flops > 1.2 * training_footprint(one).step_flops);
}

TEST_CASE("several losses: a gradient that is not finite is traced in any of them") {
  std::string model(two_factors);
  model.replace(model.find(R"({"name": "size")"), 0,
                R"({"name": "root", "op": "sqrt", "inputs": ["guess"]},)");
  model.replace(model.rfind(R"(["guess"]})"), 9, R"(["root"])");
  const std::string error = error_of([&] { trained_weights(model, {}, line_rows({0}, {3})); });
  CHECK_MENTIONS(error, "first in the gradient of `root`");
}

TEST_CASE("several losses: faults are named") {
  CHECK(faults_of_losses({}) == "");
  CHECK_MENTIONS(faults_of_losses({"train.loss=size"}), "`loss` and `losses` exclude each other");
  CHECK_MENTIONS(faults_of_losses({"train.losses={}"}), "`losses` is empty");
  CHECK_MENTIONS(faults_of_losses({"train.losses.a.loss=squred"}), "nothing is named `squred`");
  CHECK_MENTIONS(faults_of_losses({"train.losses.a.loss=guess"}), "must be one float32 number");
  CHECK_MENTIONS(faults_of_losses({"train.losses.a.params=c"}), "`c` matches no weight");
  CHECK_MENTIONS(faults_of_losses({"train.losses.c.loss=size"}),
                 "the loss `c` has nothing to train");
  CHECK_MENTIONS(faults_of_losses({"train.freeze=b"}), "the loss `b` has nothing to train");
  CHECK_MENTIONS(faults_of_losses({"train.losses.b.params=a"}), "none of `losses` trains `b`");
  CHECK_MENTIONS(faults_of_losses({"train.folds=3"}), "cannot be joined");
  CHECK_MENTIONS(faults_of_losses({"train.losses.b.optimizer.nesterov=true"}),
                 "needs a `momentum`");
  CHECK(faults_of_losses({"train.monitor=b.loss"}) == "");
}

}  // namespace
}  // namespace dagweft::fixtures
