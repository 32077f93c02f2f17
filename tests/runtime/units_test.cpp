#include <fmt/format.h>

#include <sstream>

#include <dagweft/api/jobs/source_predictions.hpp>
#include <dagweft/tests/train/fixtures.hpp>

namespace dagweft::fixtures {
namespace {

/// Its `guess` is 0, and so the mean of the target that `nodes` make. `x` has two rows of two
/// features, whose means are 10 and 1000, and whose deviations are 2 and 100.
struct Guesser {
  Guesser(std::string_view nodes, std::string_view shape, const Overrides& overrides = {})
      : loaded(document_of(fmt::format(R"({{
            "inputs": {{"x": {{"shape": ["batch", 2, 2]}}, "y": {{"shape": ["batch", 1]}}}},
            "nodes": [{{"name": "flat", "op": "flatten", "start_dim": 1}},
                      {{"name": "wide", "op": "linear", "out_features": 4,
                       "init": {{"weight": "zeros", "bias": "zeros"}}}},
                      {{"op": "reshape", "shape": ["batch", 2, 2]}},
                      {{"name": "guess", {}}}, {},
                      {{"name": "loss", "op": "mse_loss", "inputs": ["guess", "target"]}}],
            "outputs": ["guess"], "train": {{"loss": "loss"}}}})",
                                       shape, nodes),
                           overrides),
               make_onednn_backend(),
               {.inputs = {{"x", {.scaling = {{10, 1000}, {2, 100}}}}, {"y", {}}}}) {}

  Object figures() { return Evaluator(loaded).evaluate(dataset_of(loaded, rows)); }

  std::string table() {
    std::ostringstream out;
    write_predictions(loaded, {.source = {.arrays = std::make_shared<const Arrays>(rows)}}, out);
    return out.str();
  }

  LoadedModel loaded;
  Arrays rows = {{"x", Array({1, 2, 2}, std::vector<float>{12, 1300, 16, 1500})},
                 {"y", Array({1, 1}, std::vector<float>{1})}};
};

constexpr std::string_view two_values = R"("op": "mean", "dim": 1)";
constexpr std::string_view one_value = R"("op": "mean", "dim": [1, 2])";
constexpr std::string_view last_row =
    R"({"name": "target", "op": "select", "inputs": ["x"], "dim": 1, "index": -1})";

TEST_CASE("units: a target that is made of a standardized input is in that input's own") {
  const auto check = [](std::string_view nodes, const std::string& guess, double error) {
    INFO(nodes);
    Guesser guesser(nodes, two_values);
    CHECK(guesser.table() == "guess.0,guess.1\n" + guess + "\n");
    CHECK(guesser.figures()["mae"].number() == doctest::Approx(error));
    CHECK(guesser.figures()["units"].is_null());
    CHECK(guesser.figures()["loss_units"] == Json("standardized"));
  };
  check(last_row, "10,1000", (6 + 500) / 2.0);
  check(R"({"op": "transpose", "inputs": ["x"], "dim0": 1, "dim1": 2},
           {"name": "target", "op": "select", "dim": 1, "index": 1})",
        "1000,1000", (300 + 500) / 2.0);
  check(R"({"name": "target", "op": "mean", "inputs": ["x"], "dim": 1})", "10,1000",
        (4 + 400) / 2.0);
  check(R"({"name": "target", "op": "sum", "inputs": ["x"], "dim": 1})", "20,2000",
        (8 + 800) / 2.0);
  check(R"({"name": "first", "op": "select", "inputs": ["x"], "dim": 1, "index": 0},
           {"name": "last", "op": "select", "inputs": ["x"], "dim": 1, "index": 1},
           {"name": "target", "op": "sub", "inputs": ["last", "first"]})",
        "0,0", (4 + 200) / 2.0);
  check(R"({"op": "select", "inputs": ["x"], "dim": 1, "index": 0},
           {"name": "part", "op": "narrow", "dim": 1, "start": 1, "length": 1},
           {"name": "target", "op": "concat", "inputs": ["y", "part"], "dim": 1})",
        "0,1000", (1 + 300) / 2.0);
}

TEST_CASE("units: the target may come first in the loss") {
  Guesser guesser(last_row, two_values, {R"(nodes.loss.inputs=["target", "guess"])"});
  CHECK(guesser.table() == "guess.0,guess.1\n10,1000\n");
}

TEST_CASE("units: a figure that has no way back says what it is in") {
  Guesser mixed(R"({"name": "target", "op": "mean", "inputs": ["x"], "dim": [1, 2]})", one_value);
  CHECK(mixed.figures()["units"].text() == "standardized x after mean");
  CHECK(mixed.figures()["mae"].number() == doctest::Approx(3));

  Guesser logged(R"({"name": "target", "op": "log", "inputs": ["y"]})", one_value);
  CHECK(logged.figures()["units"].text() == "y after log");
  CHECK(logged.figures()["loss_units"].is_null());
  CHECK(logged.table() == "guess (y after log)\n0\n");
  std::string notes;
  fit(logged.loaded, dataset_of(logged.loaded, logged.rows), {},
      {.on_note = [&](const std::string& note) { notes += note; }});
  CHECK_MENTIONS(notes, "`mae` is in units of y after log");
}

TEST_CASE("units: further outputs beside a regression") {
  Guesser guesser(std::string(last_row) + R"(,
      {"name": "part", "op": "select", "inputs": ["guess"], "dim": 1, "index": 1},
      {"name": "upper", "op": "add", "inputs": ["part", 1]},
      {"name": "code", "op": "linear", "inputs": ["wide"], "out_features": 1, "bias": false})",
                  two_values, {R"(outputs=["guess", "part", "upper", "code"])"});
  CHECK(guesser.table() == "guess.0,guess.1,part,upper (standardized),code\n10,1000,1000,1,0\n");
}

TEST_CASE("units: a predicted deviation says that it is standardized") {
  LoadedModel loaded(document_of(R"({
      "inputs": {"x": {"shape": ["batch", 1]}, "y": {"shape": ["batch", 1]}},
      "nodes": [{"name": "centre", "op": "linear", "out_features": 1},
                {"op": "linear", "inputs": ["x"], "out_features": 1}, {"name": "sigma", "op": "exp"},
                {"name": "error", "op": "sub", "inputs": ["y", "centre"]},
                {"op": "div", "inputs": ["error", "sigma"]}, {"op": "abs"},
                {"name": "loss", "op": "mean"}],
      "outputs": ["centre", "sigma"], "train": {"loss": "loss"}})"),
                     make_onednn_backend(), {.inputs = {{"y", {.scaling = {{5}, {2}}}}}});
  std::ostringstream out;
  const auto rows = std::make_shared<const Arrays>(line_rows({1}, {1}));
  write_predictions(loaded, {.source = {.arrays = rows}}, out);
  CHECK(out.str().starts_with("centre,sigma (standardized)\n"));
}

}  // namespace
}  // namespace dagweft::fixtures
