// `dagweft explain` on made-up tables, whose true causes are known.

#include <fmt/format.h>

#include <cmath>
#include <set>
#include <sstream>

#include <dagweft/support/random.hpp>
#include <dagweft/tests/cli/workspace.hpp>

namespace dagweft::fixtures {
namespace {

using ColumnSet = std::set<std::string>;

float uniform_at(int column, int row) { return random_uniform(derive_key(0, column), row); }

/// `price` follows from an amount, a product, a category and a shop, which is embedded.
std::string shop_table(int rows, const std::string& target) {
  std::string text = "id,area,a,b,=noise,colour,junk,shop," + target + '\n';
  for (int row = 0; row < rows; ++row) {
    const auto draw = [&](int column) { return 2.0 * uniform_at(column, row) - 1; };
    const int colour = static_cast<int>(3 * uniform_at(10, row));
    const int shop = static_cast<int>(110 * uniform_at(11, row));
    const double price =
        100 + 30 * draw(0) + 40 * draw(1) * draw(2) + 20 * (colour == 1) + 20 * (shop % 2);
    text += fmt::format("=r{},{:.3f},{:.3f},{:.3f},{:.3f},c{},j{},s{},{}\n", row, draw(0), draw(1),
                        draw(2), draw(3), colour, draw(4) > 0, shop,
                        target == "price" ? fmt::format("{:.2f}", price)
                        : price > 130     ? "yes"
                                          : "no");
  }
  return text;
}

void train_on_shops(const Workspace& here, const std::string& target, const Words& more = {}) {
  here.write("shops.csv", shop_table(2000, target));
  here.ok({"init", "shops.csv", "--target", target, "--exclude", "id", "-o", "model.json",
           "--overwrite"});
  here.ok(training("run", more));
}

ColumnSet leading_columns(const Json& explanation, size_t count, size_t target = 0) {
  ColumnSet names;
  for (const Json& column :
       std::span(explanation["targets"].list()[target]["columns"].list()).first(count))
    names.insert(column["column"].text());
  return names;
}

Words csv_cells(const std::string& line) {
  Words cells;
  std::istringstream text(line);
  for (std::string cell; std::getline(text, cell, ',');) cells.push_back(cell);
  return cells;
}

/// Each line's attributions add up to the very number that `predict` writes, less the baseline.
void check_sums_against_predict(const Workspace& here, const std::string& data) {
  const Words lines = lines_of(here.ok({"explain", "run", "--rows", "--data", data}).out);
  const Words predicted = lines_of(here.ok({"predict", "run", "--data", data}).out);
  REQUIRE(lines.size() == predicted.size());
  const Words headings = csv_cells(predicted[0]);
  for (size_t line = 1; line < lines.size(); ++line) {
    const Words cells = csv_cells(lines[line]);
    const size_t column = std::ranges::find(headings, cells[0]) - headings.begin();
    REQUIRE(std::stod(cells[1]) == std::stod(csv_cells(predicted[line]).at(column)));
    double total = 0;
    for (const std::string& cell : std::span(cells).subspan(2)) total += std::stod(cell);
    REQUIRE(total == doctest::Approx(std::stod(cells[1])).epsilon(1e-6));
  }
}

ColumnSet causes_of_price() { return {"area", "a", "b", "colour", "shop"}; }

TEST_CASE("explain: the true causes of a price rank first, and each row's shares add up") {
  const Workspace here;
  train_on_shops(here, "price");
  const Json explanation = here.ok({"explain", "run", "--json"}).json();
  CHECK(leading_columns(explanation, 5) == causes_of_price());
  CHECK(explanation["targets"].list()[0]["score"].number() ==
        doctest::Approx(here.ok({"eval", "run", "--json"}).json()["rmse"].number()).epsilon(1e-4));
  CHECK_MENTIONS(here.read("run/report.html"), "\"ranks\"");

  here.write("new.csv", shop_table(60, "sold"));
  const Outcome unlabelled = here.ok({"explain", "run", "--data", "new.csv", "--json"});
  CHECK_MENTIONS(unlabelled.err, "has no column `price`");
  CHECK(leading_columns(unlabelled.json(), 5) == causes_of_price());
  check_sums_against_predict(here, "new.csv");

  // The baseline belongs to the run, so a row needs neither other rows nor the training data.
  remove(here / "shops.csv");
  here.write("one.csv", shop_table(1, "sold"));
  here.ok({"explain", "run", "--rows", "--data", "one.csv", "--id", "id", "-o", "why.csv"});
  const Words lines = lines_of(here.read("why.csv"));
  CHECK(lines[0].starts_with("id,output,prediction,baseline,area,a,b,'=noise,"));
  CHECK(lines[1].starts_with("'=r0,price,"));
  const Json all = here.ok({"explain", "run", "--rows", "--data", "new.csv", "--json"}).json();
  CHECK(std::stod(csv_cells(lines[1])[4]) ==
        doctest::Approx(all["rows"].list()[0]["attributions"]["area"].number()).epsilon(1e-3));

  CHECK_MENTIONS(here.refusal({"explain", "run", "--rows", "--data", "one.csv", "-o", "one.csv"}),
                 "would be lost");
  CHECK_MENTIONS(here.refusal({"explain", "run", "--id", "id"}, 2), "--rows");
}

TEST_CASE("explain: the true causes of a class rank first, and its probability is explained") {
  const Workspace here;
  train_on_shops(here, "sold");
  const Json explanation = here.ok({"explain", "run", "--json"}).json();
  CHECK(explanation["targets"].list()[0]["metric"] == Json("log_loss"));
  CHECK(leading_columns(explanation, 5) == causes_of_price());
  here.write("new.csv", shop_table(60, "price"));
  check_sums_against_predict(here, "new.csv");
}

TEST_CASE("explain: a text's words count together, against an ordinary text") {
  const Workspace here;
  std::string text = "area,review,price\n";
  for (int row = 0; row < 600; ++row) {
    const bool is_praised = row % 5 == 0;
    std::string review = is_praised ? "superb" : "plain";
    for (int word = 1; word < 7; ++word)
      review += fmt::format(" word{}", static_cast<int>(30 * uniform_at(word, row)));
    text += fmt::format("{},{},{}\n", uniform_at(0, row), review,
                        100 + 10 * uniform_at(0, row) + 50 * is_praised);
  }
  here.write("reviews.csv", text);
  here.ok({"init", "reviews.csv", "--target", "price", "-o", "model.json", "--overwrite"});
  here.ok(training("run"));
  CHECK(leading_columns(here.ok({"explain", "run", "--json"}).json(), 1) == ColumnSet{"review"});
  const Json::List rows = here.ok({"explain", "run", "--rows", "--json"}).json()["rows"].list();
  CHECK(std::abs(rows[0]["baseline"].number() - 105) < 10);
  CHECK(std::abs(rows[0]["attributions"]["review"].number() - 50) < 10);
  CHECK(std::abs(rows[1]["attributions"]["review"].number()) < 10);
}

TEST_CASE("explain: in windows, a column counts over all its steps, for each target") {
  const Workspace here;
  std::string text = "p,q,noise,after_p,after_q\n";
  for (int row = 3; row < 400; ++row) {
    text +=
        fmt::format("{},{},{},{},{}\n", uniform_at(1, row), uniform_at(2, row), uniform_at(3, row),
                    uniform_at(1, row - 1) + uniform_at(1, row - 3), 5 * uniform_at(2, row - 2));
  }
  here.write("series.csv", text);
  here.write("model.json", R"({
    "inputs": {"x": {"shape": ["batch", 3, 3]}, "y": {"shape": ["batch", 2]}},
    "nodes": [{"op": "flatten", "inputs": ["x"]}, {"name": "out", "op": "linear", "out_features": 2},
              {"name": "loss", "op": "mse_loss", "inputs": ["out", "y"]}],
    "outputs": ["out"],
    "data": {"train": "series.csv", "validation": 0.25, "window": {"length": 3, "horizon": 1},
             "inputs": {"x": {"columns": ["p", "q", "noise"], "standardize": true},
                        "y": {"columns": ["after_p", "after_q"], "standardize": true}}},
    "train": {"loss": "loss", "epochs": 20, "batch_size": 16, "optimizer": {"type": "sgd", "lr": 0.1}}})");
  here.ok(training("run"));
  const Json targets = here.ok({"explain", "run", "--json"}).json()["targets"];
  // Two uniform numbers take the place of two others, and then one that is five times as large.
  const std::map<std::string, std::pair<std::string, double>> expected = {
      {"after_p", {"p", std::sqrt(4.0 / 12)}}, {"after_q", {"q", 5 * std::sqrt(2.0 / 12)}}};
  REQUIRE(targets.list().size() == 2);
  for (const Json& target : targets.list()) {
    const auto& [cause, rise] = expected.at(target["target"].text());
    const Json::List& columns = target["columns"].list();
    CHECK(columns.size() == 3);
    CHECK(columns[0]["column"].text() == cause);
    CHECK(columns[0]["importance"].number() / rise == doctest::Approx(1).epsilon(0.1));
    CHECK(std::abs(columns[1]["importance"].number()) < 0.01);
  }
  const Words lines = lines_of(here.ok({"explain", "run", "--rows"}).out);
  CHECK(lines[0] == "sample,output,prediction,baseline,p,q,noise");
  CHECK(lines[2].starts_with("0,after_q,"));
}

}  // namespace
}  // namespace dagweft::fixtures
