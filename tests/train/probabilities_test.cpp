// Probabilities, their figures, and the decisions that follow from them.

#include <cmath>

#include <dagweft/dagweft.hpp>
#include <dagweft/tests/cli/workspace.hpp>
#include <dagweft/train/calibration/fitting.hpp>

namespace dagweft::fixtures {
namespace {

using doctest::Approx;

/// Its logits are its input, and training leaves them so.
constexpr std::string_view fixed_logits = R"({
  "inputs": {"x": {"shape": ["batch", 2]}, "y": {"shape": ["batch"], "dtype": "int32"}},
  "parameters": {"w": {"shape": [1], "init": {"type": "constant", "value": 1}}},
  "nodes": [{"name": "logits", "op": "mul", "inputs": ["x", "w"]},
            {"name": "shares", "op": "softmax", "dim": -1},
            {"name": "loss", "op": "cross_entropy", "inputs": ["logits", "y"]}],
  "outputs": ["logits", "shares"],
  "train": {"loss": "loss", "optimizer": {"type": "sgd", "lr": 0}, "batch_size": 3, "epochs": 1}})";

Overrides under_binary_loss(int64_t labels, Overrides more = {}) {
  const std::string shape = R"({"shape": ["batch", )" + std::to_string(labels) + "]}";
  more.insert(more.begin(), {"inputs.x=" + shape, "inputs.y=" + shape,
                             R"(nodes.shares={"name": "shares", "op": "sigmoid"})",
                             "nodes.loss.op=binary_cross_entropy_with_logits"});
  return more;
}

/// From the probability of the second class.
Arrays two_class_rows(const std::vector<float>& shares, std::vector<int32_t> labels) {
  std::vector<float> logits;
  for (const float share : shares)
    logits.insert(logits.end(), {std::log(1 - share), std::log(share)});
  const int64_t rows = std::ssize(labels);
  return {{"x", Array({rows, 2}, std::move(logits))}, {"y", Array({rows}, std::move(labels))}};
}

Arrays yes_or_no_rows(std::vector<float> shares, std::vector<float> answers, int64_t labels = 1) {
  for (float& share : shares) share = std::log(share / (1 - share));
  const Sizes shape = {std::ssize(answers) / labels, labels};
  return {{"x", Array(shape, std::move(shares))}, {"y", Array(shape, std::move(answers))}};
}

Model trained_on(const Arrays& rows, const Overrides& overrides, const Arrays& validation = {}) {
  Model model(document_of(fixed_logits, overrides));
  model.fit(rows, {.validation = validation});
  return model;
}

std::vector<int32_t> classes_chosen(Model& model, const Arrays& rows) {
  const Array chosen = model.predict(rows, {.classes = true}).at("logits.class");
  std::vector<int32_t> classes(chosen.size());
  for (int64_t at = 0; at < chosen.size(); ++at) classes[at] = static_cast<int32_t>(chosen.at(at));
  return classes;
}

TEST_CASE("probabilities: the figures of four rows, and those of the training rows' shares") {
  const std::vector<float> shares = {.15F, .38F, .35F, .85F};
  const std::vector<float> halves(4, .5F);
  for (const Object& figures :
       {trained_on(two_class_rows(halves, {0, 0, 0, 1}), {})
            .evaluate(two_class_rows(shares, {0, 0, 1, 1})),
        trained_on(yes_or_no_rows(halves, {0, 0, 0, 1}), under_binary_loss(1))
            .evaluate(yes_or_no_rows(shares, {0, 0, 1, 1}))}) {
    CHECK(figures["threshold"].number() == 0.5);
    CHECK(figures["auc"].number() == Approx(0.75));
    CHECK(figures["pr_auc"].number() == Approx((1 + 2.0 / 3) / 2));
    CHECK(figures["log_loss"].number() == Approx(-std::log(.85 * .62 * .35 * .85) / 4));
    CHECK(figures["brier"].number() == Approx((.0225 + .1444 + .4225 + .0225) / 4));
    CHECK(figures["ece"].number() == Approx((.15 + 2 * (.5 - .365) + .15) / 4));
    CHECK(figures["reliability"].list()[1]["probability"].number() == Approx(.365));

    const Json& baseline = figures["baseline"];
    CHECK(baseline["accuracy"].number() == 0.5);
    CHECK(baseline["recall"].number() == 0);
    CHECK(baseline["auc"].number() == 0.5);
    CHECK(baseline["pr_auc"].number() == 0.5);
    CHECK(baseline["log_loss"].number() == Approx(-std::log(.75 * .25) / 2));
    CHECK(baseline["brier"].number() == Approx((.0625 + .5625) / 2));
    CHECK(baseline["ece"].number() == Approx(.25));
  }
}

TEST_CASE("probabilities: class weights leave the probabilities, and move the threshold") {
  // A weight of 4 turns the network's odds of 1 to 4, 2 to 3 and 3 to 2 into a quarter of those.
  const std::vector<float> skewed = {.2F, .4F, .6F};
  const std::vector<double> corrected = {1.0 / 17, 1.0 / 7, 3.0 / 11};
  const auto check = [&](const Arrays& rows, const Overrides& overrides) {
    Model model = trained_on(rows, overrides);
    const Arrays outputs = model.predict(rows);
    const int64_t width = outputs.at("shares").size() / 3;
    for (int64_t row = 0; row < 3; ++row) {
      CHECK(outputs.at("shares").at(row * width + width - 1) == Approx(corrected[row]));
    }
    CHECK(outputs.at("logits").at(width - 1) == Approx(rows.at("x").at(width - 1) - std::log(4)));
    CHECK(classes_chosen(model, rows) == std::vector{0, 0, 1});
    const Object figures = model.evaluate(rows);
    CHECK(figures["threshold"].number() == Approx(0.2));
    CHECK(figures["accuracy"].number() == 1);
    CHECK(figures["log_loss"].number() == Approx(-std::log(16.0 / 17 * 6 / 7 * 3 / 11) / 3));

    model.set("train.threshold", 0.1);
    CHECK(classes_chosen(model, rows) == std::vector{0, 1, 1});
    CHECK(model.evaluate(rows)["precision"].number() == 0.5);
    check_close(model.predict(rows), outputs);

    model.set_weights(model.weights());
    CHECK(model.predict(rows).at("shares").at(width - 1) == Approx(skewed[0]));
  };
  check(two_class_rows(skewed, {0, 0, 1}), {R"(nodes.loss.weight={"1": 4})"});
  check(yes_or_no_rows(skewed, {0, 0, 1}), under_binary_loss(1, {"nodes.loss.pos_weight=4"}));
}

TEST_CASE("probabilities: a threshold is of the positive class, also where that is the first") {
  const Arrays rows = two_class_rows({.5F, .6F, .8F, .9F}, {0, 1, 1, 1});
  Model model = trained_on(rows, {"train.threshold=0.3"});
  CHECK(classes_chosen(model, rows) == std::vector{0, 0, 1, 1});
  const Object figures = model.evaluate(rows);
  CHECK(figures["positive_class"].text() == "0");
  CHECK(figures["threshold"].number() == Approx(0.3));
  CHECK(figures["precision"].number() == 0.5);
}

TEST_CASE("probabilities: three classes at each step keep the choices of their weights") {
  // The network's shares are 1 : 2 : 3 at both steps, and along the middle axis.
  const std::vector<float> logits = {
      0, 0, std::log(2.F), std::log(2.F), std::log(3.F), std::log(3.F)};
  const Arrays rows = {{"x", Array({1, 3, 2}, logits)}, {"y", Array({1, 2}, std::vector{2, 0})}};
  Model model =
      trained_on(rows, {R"(inputs.x.shape=["batch", 3, 2])", R"(inputs.y.shape=["batch", 2])",
                        "nodes.shares.dim=1", "nodes.loss.dim=1", "nodes.loss.weight=[1, 2, 6]"});
  const Array shares(Sizes{1, 3, 2}, std::vector{.4F, .4F, .4F, .4F, .2F, .2F});
  check_close({{"shares", model.predict(rows).at("shares")}}, {{"shares", shares}});
  CHECK(classes_chosen(model, rows) == std::vector{2, 2});
  const Object figures = model.evaluate(rows);
  CHECK(figures["accuracy"].number() == 0.5);
  CHECK(figures["log_loss"].number() == Approx(-std::log(.2 * .4) / 2));

  const Workspace here;
  model.save(here / "run");
  write_arrays(here / "rows.safetensors", source_of(rows));
  CHECK(lines_of(here.ok({"predict", "run", "--data", "rows.safetensors"}).out)[1] == "2,2,2,2");
}

TEST_CASE("probabilities: several labels have weights and baselines of their own") {
  const Arrays rows = yes_or_no_rows(std::vector(8, .6F), {1, 0, 1, 0, 1, 0, 0, 1}, 2);
  Model model = trained_on(rows, under_binary_loss(2, {"nodes.loss.pos_weight=[1, 3]"}));
  CHECK(model.predict(rows).at("shares").at(0) == Approx(.6));
  CHECK(model.predict(rows).at("shares").at(1) == Approx(1.0 / 3));
  CHECK(classes_chosen(model, rows) == std::vector(8, 1));
  const Object figures = model.evaluate(rows);
  CHECK(to_string(figures["threshold"]) == "[0.5, 0.25]");
  CHECK(figures["baseline"]["accuracy"].number() == 0.75);
}

TEST_CASE("probabilities: temperature scaling mends a model that is too sure") {
  // It says 0.99 and is right in 3 rows of 4.
  std::vector<int32_t> labels(400, 1);
  std::fill_n(labels.begin(), 100, 0);
  const Arrays rows = two_class_rows(std::vector(400, .99F), labels);
  Model model = trained_on(rows, {"train.temperature_scaling=true", "train.batch_size=100"}, rows);
  CHECK(model.predict(rows).at("shares").at(1) == Approx(.75).epsilon(1e-3));
  CHECK(model.evaluate(rows)["ece"].number() < 1e-3);
  model.set("train.temperature_scaling", false);
  CHECK(model.predict(rows).at("shares").at(1) == Approx(.99));

  // It comes before the correction for class weights, and so changes no choice.
  Model weighted = trained_on(
      rows, {"train.temperature_scaling=true", "train.batch_size=100", "nodes.loss.weight=[1, 5]"},
      rows);
  CHECK(weighted.predict(rows).at("shares").at(1) == Approx(.75).epsilon(1e-3));
  CHECK(classes_chosen(weighted, two_class_rows({.49F, .51F}, {0, 0})) == std::vector{0, 1});

  Model plain = trained_on(rows, {"train.batch_size=100"}, rows);
  plain.set("train.temperature_scaling", true);
  CHECK_MENTIONS(error_of([&] { plain.predict(rows); }), "trained without");

  // Two rows that are both right are no proof of more than 7 in 8.
  const std::vector<ShiftedLogit> logits = {{0}, {1}, {0}, {1}};
  CHECK(1 / fit_temperature(logits, std::vector{1, 1}) == Approx(std::log(7)));
}

TEST_CASE_FIXTURE(Workspace, "probabilities: the commands and an export agree under weights") {
  ok(training("run", {"--set", R"(nodes.loss.weight={"big": 9})", "--set", "train.max_steps=2",
                      "--set", "train.temperature_scaling=true"}));
  for (const double threshold : {0.1, 0.02, 0.7}) {
    Words more = {"--data", "pets.csv"};
    if (threshold != 0.1)
      more.insert(more.end(), {"--set", "train.threshold=" + std::to_string(threshold)});
    const auto output_of = [&](Words command) {
      command.insert(command.end(), more.begin(), more.end());
      return ok(command);
    };
    int64_t chosen = 0;
    const Words lines = lines_of(output_of({"predict", "run"}).out);
    for (const std::string& row : std::span(lines).subspan(1)) {
      CHECK(row.starts_with("big") == (std::stod(row.substr(row.find(',') + 1)) > threshold));
      chosen += int64_t{row.starts_with("big")};
    }
    const Json figures = output_of({"eval", "run", "--json"}).json();
    CHECK(figures["threshold"].number() == Approx(threshold));
    const Json::List& matrix = figures["confusion_matrix"].list();
    CHECK(matrix[0].integers()[0] + matrix[1].integers()[0] == chosen);
  }
  ok({"export", "run", "-o", "model.onnx"});
  Model exported = Model::import_onnx(*this / "model.onnx");
  CHECK(exported.document().root["metadata"]["dagweft.decision_weights"].text() ==
        R"({"logits": [9.0, 1.0]})");
  const Arrays rows = {{"x", Array({2, 2}, std::vector<float>{30, 5000, 60, 25000})}};
  check_close(exported.predict(rows), Model::load(*this / "run").predict(rows), 1e-4);
}

TEST_CASE_FIXTURE(Workspace, "probabilities: a run without a calibration gets one by resuming") {
  ok(training("run", {"--set", R"(nodes.loss.weight={"big": 9})"}));
  const std::string calibrated = read("run/run.json");
  Json facts = parse_json({"run.json", calibrated});
  facts.object().erase("calibration");
  write("run/run.json", to_string(facts));
  const Json before = ok({"eval", "run", "--json"}).json();
  CHECK(before["threshold"].number() == 0.5);
  CHECK(before["baseline"].is_null());

  const std::string trained = results("run");
  ok({"train", "run", "--out", "run", "--resume"});
  CHECK(results("run") == trained);
  const Json after = ok({"eval", "run", "--json"}).json();
  CHECK(after["threshold"].number() == Approx(0.1));
  CHECK(after["confusion_matrix"] == before["confusion_matrix"]);
  CHECK(after["baseline"]["auc"].number() == 0.5);
}

}  // namespace
}  // namespace dagweft::fixtures
