// A regression's baselines and intervals.

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include <dagweft/dagweft.hpp>
#include <dagweft/runtime/stored/load.hpp>
#include <dagweft/support/random.hpp>
#include <dagweft/tests/cli/workspace.hpp>
#include <dagweft/train/calibration/calibrate.hpp>
#include <dagweft/train/calibration/fitting.hpp>
#include <dagweft/train/report/assessment.hpp>

namespace dagweft::fixtures {
namespace {

using doctest::Approx;

/// It predicts its input.
Model identity_after(const Arrays& training, const Arrays& validation, Overrides overrides = {}) {
  overrides.insert(overrides.end(), {"train.optimizer.lr=0", "train.batch_size=4"});
  Model model(document_of(line, overrides));
  model.fit(training, {.validation = validation});
  return model;
}

/// Nine predictions of 10, with errors of 1 to 9.
Arrays nine_errors() { return line_rows(std::vector(9, 10.F), {11, 8, 13, 6, 15, 4, 17, 2, 19}); }

TEST_CASE("intervals: baselines answer the training rows' mean and median") {
  Model model = identity_after(line_rows({0, 0, 0}, {1, 2, 9}), {});
  const Json baseline = model.evaluate(line_rows({0, 0}, {5, 7}))["baseline"];
  CHECK(baseline["mae"].number() == Approx((3 + 5) / 2.0));
  CHECK(baseline["rmse"].number() == Approx(std::sqrt((1 + 9) / 2.0)));
  CHECK(baseline["r2"].number() == Approx(1 - 10.0 / 2));
}

TEST_CASE("intervals: at 0.8 they reach as far as the eighth of nine errors, and not below 0") {
  Model model = identity_after(line_rows({0, 0, 0}, {1, 2, 9}), nine_errors());
  const Arrays rows = line_rows({20, 3}, {28.5, 0});
  const Arrays predicted = model.predict(rows, {.interval = 0.8});
  check_close(predicted, {{"guess", rows.at("x")},
                          {"guess.lower", Array({2, 1}, std::vector<float>{12, 0})},
                          {"guess.upper", Array({2, 1}, std::vector<float>{28, 11})}});
  const Object figures = model.evaluate(rows);
  CHECK(figures["coverage"].number() == 0.5);
  CHECK(figures["width"].number() == (16 + 11) / 2.0);
  CHECK(model.evaluate(rows, 0.9)["coverage"].number() == 1);
  CHECK(model.predict(rows, {.interval = 0.7}).at("guess.upper").at(0) == 27);
  CHECK_MENTIONS(error_of([&] { model.predict(rows, {.interval = 0.95}); }),
                 "takes 19 held-out rows");
  CHECK_MENTIONS(error_of([&] { model.predict(rows, {.interval = 80}); }), "between 0 and 1");
}

TEST_CASE("intervals: each column has its own width, also along a ragged axis") {
  const Array x({9, 2}, std::vector(18, 10.F));
  Array y = x;
  for (int64_t at = 0; at < 18; ++at) y.set(at, at % 2 == 0 ? 9 : -90);
  const Arrays rows = {{"x", x}, {"y", y}};
  Arrays ragged = rows;
  ragged["x.lengths"] = ragged["y.lengths"] = Array({3}, std::vector<int32_t>{2, 4, 3});
  for (const auto& [shape, data] :
       {std::pair(R"(["batch", 2])", rows), {R"(["batch", "time", 2])", ragged}}) {
    Model model = identity_after(
        data, data,
        {fmt::format("inputs.x.shape={}", shape), fmt::format("inputs.y.shape={}", shape)});
    const Array lower = model.predict(data, {.interval = 0.8}).at("guess.lower");
    for (int64_t at = 0; at < 18; ++at) CHECK(lower.at(at) == y.at(at));
  }
}

TEST_CASE("intervals: widths follow the prediction as far as errors do") {
  for (const double power : {0.0, 0.5, 1.0}) {
    std::vector<double> predictions(4000);
    std::vector<double> targets(4000);
    for (uint32_t row = 0; row < 4000; ++row) {
      predictions[row] = std::pow(30, 1 + random_uniform(1, row));
      targets[row] =
          predictions[row] + std::pow(predictions[row], power) * (random_uniform(2, row) - 0.5);
    }
    ColumnCalibration column;
    fit_errors(column, predictions, targets, 200);
    for (const double prediction : {50.0, 800.0}) {
      const double reach = conformal_quantile(column.errors, 0.8) * column.spread_at(prediction);
      CHECK(reach == Approx(0.4 * std::pow(prediction, power)).epsilon(0.1).scale(0));
    }
  }
}

TEST_CASE("intervals: a large sample is thinned, and keeps its quantiles") {
  std::vector<double> squares(99'999);
  for (size_t rank = 0; rank < squares.size(); ++rank) squares[rank] = std::pow(rank + 1, 2);
  const OrderStatistics errors(squares);
  CHECK(errors.kept.size() == 200);
  for (const double level : {0.1, 0.5, 0.8, 0.99, 0.99999}) {
    CHECK(std::sqrt(conformal_quantile(errors, level)) == Approx(1e5 * level).epsilon(1e-3));
  }
}

TEST_CASE("intervals: a target's range ends where its training values show an end") {
  const auto ends_of = [](const std::vector<double>& targets) {
    const TargetRange range = range_of_targets(targets, 1e-5);
    return std::pair(range.lowest, range.highest);
  };
  CHECK(ends_of({-1e-7, 3, 40}) == std::pair(0.0, HUGE_VAL));
  CHECK(ends_of({-2, 3}) == std::pair(-HUGE_VAL, HUGE_VAL));
  CHECK(ends_of({-2, -3}) == std::pair(-HUGE_VAL, 0.0));
  CHECK(ends_of({0.2, 0.7}) == std::pair(0.0, 1.0));
  CHECK(ends_of({1, 1, 1, 1, 1, 3, 5, 5, 5, 5, 5}) == std::pair(1.0, 5.0));
}

TEST_CASE("intervals: parts that scale their target differently pool in its own units") {
  // Each part predicts `x * deviation + mean`, which is 10 here.
  const auto part_with = [](double mean, double deviation) {
    Fitted fitted;
    fitted.inputs["y"].scaling = {{mean}, {deviation}};
    return load_model({document_of(line, {"data.inputs.y.standardize=true"}), {fitted}}, {},
                      {.threads = 1});
  };
  LoadedModel one = part_with(2, 4);
  LoadedModel other = part_with(-10, 0.5);
  const Dataset first = dataset_of(one, line_rows(std::vector(4, 2.F), {11, 8, 13, 6}));
  const Dataset second = dataset_of(other, line_rows(std::vector(5, 40.F), {15, 4, 17, 2, 19}));
  const std::vector<ModelOnData> parts = {{one, first}, {other, second}};
  const auto calibration = calibrate(parts, parts);
  for (const ModelOnData& part : parts) part.model.set_calibration(calibration);

  const Object whole = identity_after(nine_errors(), nine_errors()).evaluate(nine_errors());
  const Object pooled = evaluate_together(parts);
  const Json assessed = assess(parts, "held-out", 9)["heads"].list()[0];
  for (const char* key : {"mae", "rmse", "r2"}) {
    CHECK(pooled[key].number() == Approx(whole[key].number()));
    CHECK(assessed["figures"][key].number() == Approx(whole[key].number()));
    CHECK(pooled["baseline"][key].number() == Approx(whole["baseline"][key].number()));
  }
  CHECK(pooled["coverage"].number() == Approx(8.0 / 9));
  CHECK(pooled["width"].number() == Approx(16));
  CHECK(assessed["points"].list().size() == 9);
}

TEST_CASE_FIXTURE(Workspace,
                  "intervals: the commands name bounds after the column, or say why not") {
  ok(training("classes"));
  CHECK_MENTIONS(refusal({"eval", "classes", "--interval", "0.8"}), "no regression");
  CHECK_MENTIONS(refusal({"predict", "classes", "--data", "pets.csv", "--interval", "0.8"}),
                 "no regression");

  const Words regression = {
      "--set", "nodes.logits.out_features=1",
      "--set", "nodes.loss.op=mse_loss",
      "--set", R"(inputs.label={"shape": ["batch", 1]})",
      "--set", R"(data.inputs.label={"column": "mass", "standardize": true})"};
  ok(training("run", regression));
  const Words predicting = {"predict", "run", "--data", "pets.csv", "--interval", "0.9"};
  CHECK(lines_of(ok(predicting).out)[0] == "mass,mass.lower,mass.upper");
  const Json figures = ok({"eval", "run", "--json", "--interval", "0.9"}).json();
  CHECK(figures["coverage"].number() == Approx(28.0 / 30).epsilon(0.02));
  CHECK_MENTIONS(ok({"eval", "run"}).out, "on the rows that calibrated them");
  CHECK_MENTIONS(refusal({"eval", "run", "--interval", "80"}, 2), "such as 0.8");
  CHECK_MENTIONS(refusal({"eval", "run", "--set", "train.threshold=0.3"}), "two classes");

  Document facts{parse_json({"run.json", read("run/run.json")})};
  apply_override(facts, "calibration.heads.loss.columns.0.errors=[]");
  write("run/run.json", to_string(facts.root));
  CHECK_MENTIONS(refusal(predicting), "damaged");

  Words unvalidated = regression;
  unvalidated.insert(unvalidated.end(), {"--overwrite", "--set", "data.validation=0"});
  ok(training("run", unvalidated));
  CHECK_MENTIONS(refusal(predicting), "training had none");
}

}  // namespace
}  // namespace dagweft::fixtures
