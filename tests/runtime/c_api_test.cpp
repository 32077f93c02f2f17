// The C API against `dagweft predict` and the C++ API.

#include <fmt/format.h>

#include <array>
#include <cmath>

#include <dagweft/dagweft.hpp>
#include <dagweft/runtime/serving/server.hpp>
#include <dagweft/support/memory.hpp>
#include <dagweft/tests/cli/workspace.hpp>
#include <dagweft/tests/runtime/c_handles.hpp>

namespace dagweft::fixtures {
namespace {

using testing::load_through_c;
using testing::OwnedModel;
using testing::OwnedResult;
using testing::RawRows;
using testing::text_of_error;

void check_is_table(const dagweft_result& result, const std::string& csv) {
  const RawRows expected(csv);
  REQUIRE(result.row_count == expected.size());
  REQUIRE(result.column_count == expected.width());
  for (size_t column = 0; column < expected.width(); ++column) {
    const dagweft_cells& cells = result.columns[column];
    CHECK(cells.name == expected.name(column));
    for (size_t row = 0; row < expected.size(); ++row) {
      const std::string cell = expected.cell(row, column);
      if (cells.texts) {
        CHECK(cells.texts[row] == cell);
      } else {
        CHECK(cells.numbers[row] == doctest::Approx(std::stod(cell)));
      }
    }
  }
}

std::string error_of_rows(const OwnedModel& model, const std::string& csv) {
  try {
    RawRows(csv).predict(model);
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return "";
}

std::string error_of_arrays(const OwnedModel& model, const std::vector<dagweft_array>& arrays) {
  dagweft_result* result = nullptr;
  const std::string error =
      text_of_error(dagweft_predict_arrays(model.get(), arrays.data(), arrays.size(), &result));
  CHECK((result == nullptr) == !error.empty());
  dagweft_free_result(result);
  return error;
}

TEST_CASE("C API: raw rows give the table of `predict`, even once the run is gone") {
  const Workspace here;
  here.ok(training("run"));
  const std::string expected = here.ok({"predict", "run", "--data", "pets.csv"}).out;
  OwnedModel model = load_through_c(here / "run");
  remove_all(here / "run");

  const dagweft_signature& signature = *dagweft_describe(model.get());
  REQUIRE(signature.column_count == 2);
  CHECK(fmt::format("{} {}", signature.columns[1].name, signature.columns[1].kind) ==
        "mass number");
  REQUIRE(signature.input_count == 1);
  CHECK(Sizes(signature.inputs[0].shape, signature.inputs[0].shape + 2) == Sizes{-1, 2});
  REQUIRE(signature.outputs[0].class_count == 2);
  CHECK(std::string(signature.outputs[0].classes[1]) == "small");

  const OwnedResult gap = RawRows("mass,height\n,60\n").predict(model);
  REQUIRE(gap->note_count == 1);
  CHECK_MENTIONS(std::string(gap->notes[0]), "mass");
  CHECK_MENTIONS(error_of_rows(model, "height\n60\n"), "data-mismatch: ");
  CHECK_MENTIONS(error_of_rows(model, "mass,height\n1,2\n3,tall\n"),
                 "data-value: the table, row 1, column `height`");
  CHECK_MENTIONS(error_of_rows(model, "mass,height\n1,\xff\n"), "not UTF-8");
  CHECK_MENTIONS(error_of_rows(model, "mass,height\n"), "has no rows");

  const OwnedResult result = RawRows(here.read("pets.csv")).predict(model);
  model.reset();
  check_is_table(*result, expected);
  CHECK(result->note_count == 0);
}

TEST_CASE("C API: intervals and forecasts are those of `predict`") {
  const Workspace here;
  std::string sales = "day,shop,sold\n";
  for (int row = 0; row < 112; ++row)
    sales += fmt::format("2024-0{}-{:02},s{},{:.2f}\n", 1 + row / 56, 1 + row / 2 % 28, row % 2,
                         50 + row % 14 + row * 0.37);
  here.write("sales.csv", sales);
  Words command = {"init", "sales.csv", "--target", "sold",
                   "-o",   "m.json",    "--set",    "train.epochs=1"};
  SUBCASE("a forecaster") {
    command.insert(command.end(), {"--time", "day", "--group", "shop", "--horizon", "3"});
  }
  SUBCASE("a regression") {}
  here.ok(command);
  here.ok({"train", "m.json", "--out", "run", "--threads", "1"});
  const OwnedModel model = load_through_c(here / "run", {.interval = 0.8});
  const std::string expected =
      here.ok({"predict", "run", "--data", "sales.csv", "--interval", "0.8"}).out;
  CHECK_MENTIONS(expected, "sold.upper");
  for (int call = 0; call < 2; ++call) check_is_table(*RawRows(sales).predict(model), expected);
}

TEST_CASE("C API: arrays of any type are scaled as in training, and wrong calls are errors") {
  const testing::Scratch here;
  Model trained(document_of(classifier, {"data.inputs.x.standardize=true", "train.epochs=2"}));
  trained.fit(classifier_rows(40), {.run = here / "run"});
  const Array x = classifier_rows(5, 2).at("x");
  const Array expected = trained.predict({{"x", x}}).begin()->second;

  const OwnedModel model = load_through_c(here / "run", {.without_table = 1});
  const std::vector<double> doubles(x.floats().begin(), x.floats().end());
  const dagweft_array given{"x", DAGWEFT_FLOAT64, 2, x.shape().data(), doubles.data()};
  dagweft_result* result = nullptr;
  testing::throw_if(dagweft_predict_arrays(model.get(), &given, 1, &result));
  const OwnedResult owned(result, dagweft_free_result);
  CHECK(result->column_count == 0);
  REQUIRE(result->array_count == 1);
  const dagweft_array& scores = result->arrays[0];
  REQUIRE(scores.dtype == DAGWEFT_FLOAT32);
  REQUIRE(Sizes(scores.shape, scores.shape + scores.rank) == expected.shape());
  for (int64_t at = 0; at < expected.size(); ++at)
    CHECK(static_cast<const float*>(scores.data)[at] == doctest::Approx(expected.at(at)));

  const auto error_with = [&](const auto& change) {
    dagweft_array array = given;
    change(array);
    return error_of_arrays(model, {array});
  };
  static constexpr std::array<int64_t, 2> narrow = {5, 3};
  static constexpr std::array<int64_t, 2> open = {-1, 4};
  CHECK_MENTIONS(error_with([](auto& array) { array.name = "z"; }), "`x`");
  CHECK_MENTIONS(error_with([](auto& array) { array.shape = narrow.data(); }), "data-mismatch: ");
  CHECK_MENTIONS(error_with([](auto& array) { array.shape = open.data(); }), "usage: ");
  CHECK_MENTIONS(error_with([](auto& array) { array.data = nullptr; }), "usage: ");
  CHECK_MENTIONS(error_with([](auto& array) { array.name = nullptr; }), "usage: ");
  CHECK_MENTIONS(error_of_arrays(model, {given, given}), "two arrays called `x`");
  CHECK_MENTIONS(error_of_arrays(nullptr, {given}), "usage: `model` is NULL");
  CHECK(error_of_arrays(model, {given}) == "");
}

TEST_CASE("C API: what cannot be loaded is an error with its code") {
  const Workspace here;
  const auto error_of_loading = [&](const char* name, const dagweft_options& options = {}) {
    dagweft_model* model = nullptr;
    const std::string error = text_of_error(dagweft_load((here / name).c_str(), &options, &model));
    CHECK(model == nullptr);
    return error;
  };
  CHECK_MENTIONS(error_of_loading("absent"), "file: ");
  CHECK_MENTIONS(error_of_loading("model.json"), "run: ");
  CHECK_MENTIONS(error_of_loading("run", {.threads = -1}), "usage: ");
  CHECK_MENTIONS(error_of_loading("run", {.interval = 80}), "usage: ");
  CHECK(text_of_error(dagweft_load("run", nullptr, nullptr)) == "usage: `model` is NULL");
}

TEST_CASE("serving: further responders hold no copy of the weights" * doctest::skip(is_sanitized)) {
  LoadedModel loaded = loaded_model_of(R"({
    "inputs": {"x": {"shape": ["batch", 2048]}},
    "nodes": [{"name": "y", "op": "linear", "inputs": ["x"], "out_features": 4096}],
    "outputs": ["y"]})");
  const int64_t weight_bytes = int64_t{2048} * 4096 * 4;
  Arrays row = {{"x", Array({1, 2048})}};
  row["x"].set(7, 1);
  Server server(loaded, 1);
  std::vector<Server::Lease> leases;
  const auto predict_with_another = [&] {
    Responder& responder = *leases.emplace_back(server.borrow({}));
    return responder.predictor().predict(responder.reader({}).read(row));
  };
  const Arrays first = predict_with_another();
  const int64_t before = resident_bytes();
  for (int other = 0; other < 3; ++other) check_close(predict_with_another(), first);
  CHECK(resident_bytes() - before < weight_bytes / 2);
}

}  // namespace
}  // namespace dagweft::fixtures
