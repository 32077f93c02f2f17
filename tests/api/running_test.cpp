#include <doctest/doctest.h>

#include <dagweft/dagweft.hpp>
#include <dagweft/train/report/report.hpp>

#include "../scratch.hpp"

namespace dagweft {
namespace {

using doctest::Contains;
using Floats = std::vector<float>;

Floats floats_in(const Array& array) { return {array.floats().begin(), array.floats().end()}; }

Arrays line_samples(int64_t rows) {
  Floats x;
  Floats y;
  for (int64_t row = 0; row < rows; ++row) y.push_back(100 + 3 * x.emplace_back(row % 7));
  return {{"x", Array({rows, 1}, x)}, {"y", Array({rows, 1}, y)}};
}

Model line_model() {
  Model model;
  const Tensor guess = linear(model.input("x", {"batch", 1}), {.out_features = 1}).named("fc");
  model.add_loss(mse_loss(guess, model.input("y", {"batch", 1})));
  model.configure(
      {.optimizer = Object{{"type", "sgd"}, {"lr", 0.1}}, .epochs = 15, .batch_size = 8});
  model.set("data.inputs.x.standardize", true);
  model.set("data.inputs.y.standardize", true);
  return model;
}

TEST_CASE("api: backward takes an upstream gradient to every tensor") {
  Model model;
  const Tensor x = model.input("x", {"batch", 2}).set_requires_grad(true);
  const Tensor w = model.parameter("w", {2});
  const Tensor first = x * w;
  const Tensor second = x * w;
  (2 * first + 3 * second).named("y");
  model.set_weights({{"w", Array({2}, Floats{1, 2})}});
  CHECK_THROWS_WITH(model.backward(), Contains("there is no `forward`"));

  CHECK(floats_in(model.forward({{"x", Array({2, 2}, Floats{1, 2, 3, 4})}}).at("y")) ==
        Floats{5, 20, 15, 40});
  const Arrays upstream = {{"y", Array({2, 2}, Floats{1, 0, 1, 1})}};
  CHECK(floats_in(model.backward(upstream).at("w")) == Floats{20, 20});
  CHECK(floats_in(x.grad()) == Floats{5, 0, 5, 10});
  CHECK(floats_in(first.grad()) == Floats{2, 0, 2, 2});
  CHECK(floats_in(second.grad()) == Floats{3, 0, 3, 3});
  CHECK(model.flat_gradients() == floats_in(w.grad()));

  CHECK_THROWS_WITH(model.backward({{"y", Array({2})}}), Contains("but its gradient is [2]"));
  CHECK_THROWS_WITH(model.backward({{"z", Array({2})}}), Contains("did not compute `z`"));
  model.set_flat_parameters(Floats{0, 0});
  CHECK_THROWS_WITH(model.backward(upstream), Contains("there is no `forward`"));
  CHECK_THROWS_WITH(model.forward({{"z", Array({1, 2})}}), Contains("has no input `z`"));
  CHECK_THROWS_WITH(model.forward({{"x", Array({1, 3})}}), Contains("must be [batch, 2]"));
}

TEST_CASE("api: forward adds the loss when it can, and backward starts there") {
  Model model = line_model();
  model.set_flat_parameters(Floats{2, 1});
  Arrays feed = {{"x", Array({1, 1}, Floats{3})}};
  CHECK(model.forward(feed).size() == 1);
  CHECK_THROWS_WITH(model.backward(), Contains("did not compute `mse_loss_0`"));
  feed["y"] = Array({1, 1}, Floats{5});
  CHECK(model.forward(feed).at("mse_loss_0").at(0) == 4);
  model.backward();
  CHECK(model.flat_gradients() == Floats{12, 4});
}

TEST_CASE("api: training mode draws new masks, and backward sees the same one") {
  Model model;
  const Tensor x = model.input("x", {"batch", 64}).set_requires_grad(true);
  model.output(dropout(x, {.p = 0.5}).named("y"));
  model.output(batch_norm(x).named("norm"));
  const Array ones({2, 64}, Floats(128, 1));
  CHECK(model.forward({{"x", ones}}).at("y") == ones);
  CHECK(model.weight("norm.running_mean").at(0) == 0);

  model.set_mode(Mode::training);
  const Array dropped = model.forward({{"x", ones}}).at("y");
  CHECK(model.backward({{"y", ones}}).at("x") == dropped);
  CHECK(model.weight("norm.running_mean").at(0) == doctest::Approx(0.1));
  CHECK(model.forward({{"x", ones}}).at("y") != dropped);
  CHECK(model.parameter_count() == 128);
}

TEST_CASE("api: a model trains, evaluates and predicts on arrays") {
  Model model = line_model();
  int epochs = 0;
  const std::vector<Object> records =
      model.fit(line_samples(50),
                {.validation = line_samples(9), .on_epoch = [&](const Object&) { ++epochs; }});
  CHECK(epochs == 15);
  CHECK(records.back()["val_loss"].number() < 1e-6);
  CHECK(model.evaluate(line_samples(3))["loss"].number() < 1e-6);
  CHECK(model.predict({{"x", Array({1, 1}, Floats{10})}}).at("fc").at(0) ==
        doctest::Approx(130).epsilon(1e-4));
}

TEST_CASE("api: a callback can look at the model and stop it, but not change it") {
  Model model = line_model();
  std::vector<double> losses;
  model.fit(line_samples(50),
            {.on_epoch =
                 [&](const Object&) {
                   losses.push_back(model.evaluate(line_samples(5))["loss"].number());
                 },
             .should_stop = [&] { return losses.size() == 2; }});
  REQUIRE(losses.size() == 2);
  CHECK(losses[1] < losses[0]);
  const auto meddle = [&](const Object&) {
    model.configure({.epochs = 1});
    model.weights();
  };
  CHECK_THROWS_WITH(model.fit(line_samples(50), {.on_epoch = meddle}),
                    Contains("while `fit` runs"));
}

TEST_CASE("api: copies are independent, tensors follow a move, and edits keep weights") {
  Model model = line_model();
  const Floats initial = model.flat_parameters();
  model.set_flat_parameters(Floats{2, 1});
  Model copy = model;
  model.reset();
  CHECK(model.flat_parameters() == initial);

  const Tensor fc = copy.tensor("fc");
  Model moved = std::move(copy);
  moved.output(linear(fc, {.out_features = 2}).named("head"));
  CHECK(moved.parameter_count() == 6);
  CHECK(moved.weight("fc.weight").at(0) == 2);
  CHECK(model.parameter_count() == 2);
  CHECK_THROWS_WITH(fc.named("other"), Contains("cannot be renamed"));
  CHECK_THROWS_WITH(moved.set_weights({{"fc.bias", Array({1})}, {"fc.wieght", Array({1, 1})}}),
                    Contains("did you mean `fc.weight`?"));
  CHECK(moved.weight("fc.bias").at(0) == 1);
  CHECK_THROWS_WITH(moved.set_flat_parameters(initial), Contains("6 parameters, but 2"));
}

TEST_CASE("api: a saved model predicts the same, and is not overwritten unasked") {
  const testing::Scratch scratch;
  Model model = line_model();
  model.fit(line_samples(50));
  model.save(scratch / "run");
  CHECK_THROWS_WITH(model.save(scratch / "run"), Contains("already holds a run"));
  Model::load(scratch / "run").save(scratch / "run", Overwrite::yes);
  CHECK(Model::load(scratch / "run").predict(line_samples(3)) == model.predict(line_samples(3)));

  model.save_definition(scratch / "model.json");
  CHECK(to_string(Model::load(scratch / "model.json")) == to_string(model));
}

TEST_CASE("api: a saved model has the report of its fit, until its weights are changed") {
  const testing::Scratch scratch;
  Model model = line_model();
  const std::vector<Object> records = model.fit(line_samples(50));
  model.save(scratch / "run");
  CHECK(read_records(scratch / "run").all() == records);
  CHECK(read_outcome(scratch / "run").assessment["heads"].list().at(0)["points"].is_list());
  CHECK(exists(scratch / "run/report.html"));
  model.reset();
  model.save(scratch / "run", Overwrite::yes);
  CHECK(!exists(scratch / "run/report.html"));
}

TEST_CASE("api: a layer used inside and outside a block is one, after saving, loading and a step") {
  const testing::Scratch scratch;
  Block block("again");
  linear(block.input("x"), {.out_features = 1}).share("fc");
  Model model;
  const Tensor inside =
      block.seal()(linear(model.input("x", {"batch", 1}), {.out_features = 1}).named("fc"));
  model.add_loss(mse_loss(inside.named("twice"), model.input("y", {"batch", 1})));
  model.configure({.max_steps = 1});
  model.save(scratch / "run");

  Model loaded = Model::load(scratch / "run");
  loaded.fit(line_samples(4));
  const Floats learnt = loaded.flat_parameters();
  REQUIRE(learnt.size() == 2);
  CHECK(learnt != model.flat_parameters());
  CHECK(loaded.predict({{"x", Array({1, 1}, Floats{1})}}).at("twice").at(0) ==
        doctest::Approx(learnt[0] * (learnt[0] + learnt[1]) + learnt[1]));
}

TEST_CASE("api: a model that was trained on a table reads others, and names its classes") {
  const testing::Scratch folder;
  write_file(folder / "train.csv", "town,label\nOslo,cold\nRome,warm\n");
  write_file(folder / "new.csv", "note,TOWN\nx,rome\ny,Oslo\n");
  Model model;
  const Tensor scores =
      linear(model.input("town", {"batch", 2}), {.out_features = 2}).named("scores");
  model.add_loss(cross_entropy(scores, model.input("label", {"batch"}, DType::int32)));
  model.set("data.train", (folder / "train.csv").string());
  model.configure({.optimizer = Object{{"type", "sgd"}, {"lr", 1}}, .epochs = 20});
  model.fit();
  CHECK(model.classes("label") == std::vector<std::string>{"cold", "warm"});
  CHECK(model.evaluate_file(folder / "train.csv")["accuracy"].number() == 1);
  CHECK(model.predict_file(folder / "new.csv") ==
        model.predict({{"town", Array({2, 2}, {0, 1, 1, 0})}}));
}

}  // namespace
}  // namespace dagweft
