#include <fmt/format.h>

#include <cmath>
#include <ranges>

#include <dagweft/support/random.hpp>
#include <dagweft/tests/cli/workspace.hpp>

namespace dagweft::fixtures {
namespace {

/// A trend, a season of four steps, and noise of up to 3%.
double quarterly_sales(int shop, int step) {
  constexpr std::array season = {1.0, 1.3, 0.8, 1.1};
  const double noise = 1 + 0.06 * (random_uniform(shop, step) - 0.5);
  return std::round(std::pow(10, shop + 3) * (1 + 0.03 * step) * season[step % 4] * noise);
}

std::string quarter_name(int step) { return fmt::format("{} Q{}", 2010 + step / 4, step % 4 + 1); }

Words cells_in(const std::string& line) {
  Words cells;
  for (const auto cell : std::views::split(line, ',')) cells.emplace_back(cell.begin(), cell.end());
  return cells;
}

struct ShopsRun : Workspace {
  static constexpr int shops = 3;
  static constexpr int steps = 60;

  ShopsRun() {
    std::string table = "when,shop,sold\n";
    for (int step = steps - 1; step >= 0; --step) {
      for (int shop = 0; shop < shops; ++shop)
        table += fmt::format("{},s{},{}\n", quarter_name(step), shop, quarterly_sales(shop, step));
    }
    write("t.csv", table);
    const Outcome started =
        ok({"init", "t.csv", "--target", "sold", "--time", "when", "--group", "shop", "--horizon",
            "4", "-o", "f.json", "--set", "train.epochs=3"});
    CHECK_MENTIONS(started.out, "a row every quarter; a season of 4 steps");
    ok({"train", "f.json", "--out", "run", "--threads", "1"});
  }

  /// The cells of each line after the headings.
  std::vector<Words> forecasts(const std::string& file, Words more = {}) const {
    more.insert(more.begin(), {"predict", "run", "--data", file, "--threads", "1"});
    const Words lines = lines_of(ok(more).out);
    CHECK(lines[0] == "shop,when,sold,sold.lower,sold.upper");
    std::vector<Words> rows;
    for (const std::string& line : lines | std::views::drop(1)) rows.push_back(cells_in(line));
    return rows;
  }
};

void check_forecasts(const ShopsRun& run) {
  const std::vector<Words> rows = run.forecasts("t.csv");
  const std::vector<Words> wider = run.forecasts("t.csv", {"--interval", "0.95"});
  REQUIRE(rows.size() == 12);
  for (int row = 0; row < 12; ++row) {
    const int step = ShopsRun::steps + row % 4;
    CHECK(rows[row][0] == fmt::format("s{}", row / 4));
    CHECK(rows[row][1] == quarter_name(step));
    CHECK(std::abs(std::stod(rows[row][2]) / quarterly_sales(row / 4, step) - 1) < 0.06);
    const std::vector rising = {std::stod(wider[row][3]), std::stod(rows[row][3]),
                                std::stod(rows[row][2]), std::stod(rows[row][4]),
                                std::stod(wider[row][4])};
    CHECK(std::ranges::adjacent_find(rising, std::greater_equal()) == rising.end());
  }
}

/// The last fifth is held out, which makes nine windows of each shop.
void check_figures(const ShopsRun& run) {
  double naive = 0;
  for (int shop = 0; shop < ShopsRun::shops; ++shop) {
    for (int origin = 48; origin <= 56; ++origin) {
      for (int step = origin; step < origin + 4; ++step)
        naive += std::abs(quarterly_sales(shop, step) - quarterly_sales(shop, step - 4)) / 108;
    }
  }
  const Json figures = run.ok({"eval", "run", "--json", "--threads", "1"}).json();
  CHECK(figures["steps"] == Json(108));
  CHECK(figures["baseline"]["mae"].number() == doctest::Approx(naive));
  CHECK(figures["mae"].number() < 0.6 * naive);
  CHECK(std::abs(figures["coverage"].number() - 0.8) < 0.1);
}

void check_report(const ShopsRun& run) {
  const Json figures = run.ok({"eval", "run", "--json", "--threads", "1"}).json();
  const Json report = parse_json({"", run.read("run/outcome.json")})["assessment"]["forecasts"];
  CHECK(report["figures"]["mae"].number() == doctest::Approx(figures["mae"].number()));
  const Json& plot = report["series"].list()[0];
  CHECK(plot["name"] == Json("s2"));
  CHECK(plot["times"].list().back() == Json("2024 Q4"));
  CHECK(plot["values"].list().back().number() == quarterly_sales(2, 59));
  CHECK(plot["naive"].list().back().number() == quarterly_sales(2, 55));
  CHECK_MENTIONS(run.read("run/report.html"), "function forecastChart");
}

/// New series that are constant, all zeros, of one row, or far smaller than any in training.
void check_odd_series(const ShopsRun& run) {
  std::string table = "shop,when,sold\nsingle,2020 Q1,50\n";
  for (int step = 0; step < ShopsRun::steps; ++step) {
    table += fmt::format("flat,{0},7\nnone,{0},0\ntiny,{0},{1}\n", quarter_name(step),
                         quarterly_sales(0, step) * 1e-9);
  }
  run.write("odd.csv", table);
  const std::vector<Words> rows = run.forecasts("odd.csv");
  const std::vector<Words> usual = run.forecasts("t.csv");
  for (int step = 0; step < 4; ++step) {
    CHECK(std::stod(rows[step][2]) == doctest::Approx(7).epsilon(1e-4));
    CHECK(rows[4 + step][2] == "0");
    CHECK(rows[4 + step][3] == "0");
    CHECK(std::stod(rows[8 + step][3]) < 49);
    CHECK(std::stod(rows[8 + step][4]) > 51);
    CHECK(std::stod(rows[12 + step][2]) * 1e9 ==
          doctest::Approx(std::stod(usual[step][2])).epsilon(1e-4));
  }
}

TEST_CASE("forecasts: from a table to the future, its figures and its plots") {
  const ShopsRun run;
  check_forecasts(run);
  check_figures(run);
  check_report(run);
  check_odd_series(run);
  run.ok({"export", "run", "-o", "f.onnx"});
  CHECK_MENTIONS(run.refusal({"export", "run", "-o", "f.onnx", "--form", "columns"}), "windows");
  CHECK_MENTIONS(run.refusal({"predict", "run", "--data", "t.csv", "-o", "p.npy"}),
                 "only a CSV file");
}

}  // namespace
}  // namespace dagweft::fixtures
