// The model that `init` writes for a table, from the user's file to the prediction.

#include <fmt/format.h>

#include <cmath>

#include <dagweft/support/random.hpp>
#include <dagweft/tests/cli/workspace.hpp>

namespace dagweft::fixtures {
namespace {

/// Trains what `init` writes for `t.csv`, briefly.
class TableJob : public Workspace {
 public:
  TableJob(const std::string& header, int rows,
           const std::function<std::string(uint32_t)>& row_at) {
    std::string table = header + '\n';
    for (int row = 0; row < rows; ++row) table += row_at(row) + '\n';
    write("t.csv", table);
    verdicts = ok({"init", "t.csv", "--target", "y", "-o", "m.json"}).out;
    const bool has_folds = read("m.json").find("folds") != std::string::npos;
    ok({"train", "m.json", "--out", "run", "--folds", has_folds ? "2" : "1", "--set",
        "train.epochs=25"});
  }

  /// The last cell of each row's prediction.
  std::vector<double> predict(const std::string& table, const std::string& run = "run") const {
    write("new.csv", table);
    const Words lines = lines_of(ok({"predict", run, "--data", "new.csv"}).out);
    std::vector<double> values;
    for (const std::string& line : std::span(lines).subspan(1))
      values.push_back(std::stod(line.substr(line.rfind(',') + 1)));
    return values;
  }

  std::string verdicts;
};

TEST_CASE("table model: a missing cell is a signal, and far inputs count as the last known") {
  const TableJob job("x,z,y", 600, [](uint32_t row) {
    const double x = row == 0 ? 1 : random_uniform(1, row);
    const bool is_missing = row % 4 == 1;
    return fmt::format("{:.3f},{},{:.3f}", x, is_missing ? "" : std::to_string(row % 7),
                       10 * x - (is_missing ? 20 : 0));
  });
  const std::vector<double> y = job.predict("z,x\n3,0.5\n,0.5\n3,1e3\n3,1e9\n");
  CHECK(std::abs(y[0] - 5) < 1);
  CHECK(std::abs(y[1] + 15) < 1);
  CHECK(std::abs(y[2] - 10) < 1);
  CHECK(y[3] == y[2]);
  job.ok({"export", "run", "-o", "m.onnx"});
}

TEST_CASE("table model: one huge value leaves the others of its column apart") {
  const TableJob job("x,y", 600, [](uint32_t row) {
    const double x = random_uniform(1, row);
    return fmt::format("{:.3f},{:.3f}", row == 5 ? 1e12 : x, 10 * x);
  });
  const std::vector<double> y = job.predict("x\n0.2\n0.7\n");
  CHECK(std::abs(y[0] - 2) < 0.5);
  CHECK(std::abs(y[1] - 7) < 0.5);
}

TEST_CASE("table model: a long tail is predicted in its own units, and never below 0") {
  const TableJob job("x,y", 600, [](uint32_t row) {
    const double x = random_uniform(1, row);
    return fmt::format("{:.4f},{:.2f}", x, 3 * std::exp(6 * x));
  });
  CHECK_MENTIONS(job.verdicts, "with a long tail");
  const std::vector<double> y = job.predict("x\n0.3\n0.8\n-50\n");
  CHECK(std::abs(y[0] / (3 * std::exp(1.8)) - 1) < 0.15);
  CHECK(std::abs(y[1] / (3 * std::exp(4.8)) - 1) < 0.15);
  CHECK(y[2] > 0);
  job.write("refund.csv", "x,y\n0.5,7\n0.5,-3\n");
  CHECK_MENTIONS(job.refusal({"eval", "run", "--data", "refund.csv"}),
                 "row 3: `target` is negative");
}

TEST_CASE("table model: free text is read by its words, whatever their case") {
  const TableJob job("note,y", 600, [](uint32_t row) {
    const std::array words = {"the", "parcel", "came", "on", "time", "box", "was", "left"};
    std::string note;
    for (uint32_t place = 0; place < 6; ++place)
      note += std::string(words[derive_key(row, place) % words.size()]) + ' ';
    return fmt::format("{}{},{}", note, row % 2 ? "broken" : "fine", row % 2 ? "yes" : "no");
  });
  CHECK_MENTIONS(job.verdicts, "free text");
  const std::vector<double> yes = job.predict(
      "note\nthe box was left BROKEN\nthe box was left broken\nthe box was left fine\n");
  CHECK(yes[0] > 0.8);
  CHECK(yes[0] == yes[1]);
  CHECK(yes[2] < 0.2);
}

TEST_CASE("table model: within a year, what only tells the time is left out") {
  const TableJob job("day,counter,price,y", 336, [](uint32_t row) {
    const double price = random_uniform(1, row);
    return fmt::format("2023-{:02}-{:02},{}.5,{:.3f},{:.3f}", 1 + row / 28, 1 + row % 28, row,
                       price, 100 + 10 * price + row / 100.0);
  });
  CHECK_MENTIONS(job.verdicts, "it rises with `day`");
  // Both are Mondays.
  const std::vector<double> y = job.predict("day,price\n2024-01-08,0.5\n2124-07-03,0.5\n");
  CHECK(std::abs(y[0] - 106.7) < 1.5);
  CHECK(std::abs(y[1] - y[0]) < 1e-3);
}

TEST_CASE("table model: training on learns a new category and a wider range") {
  const auto row_at = [](uint32_t row, uint32_t kinds, double reach) {
    const double x = reach * random_uniform(1, row);
    return fmt::format("{},{:.3f},{:.3f}", static_cast<char>('a' + row % kinds), x,
                       10.0 * (row % kinds) - 5 * x);
  };
  const TableJob job("kind,x,y", 600, [&](uint32_t row) { return row_at(row, 3, 1); });
  std::string later = "kind,x,y\n";
  for (uint32_t row = 0; row < 600; ++row) later += row_at(row, 4, 4) + '\n';
  job.write("later.csv", later);
  const Words on = {"train", "run", "--set", "data.train=later.csv", "--out"};
  const auto train_on = [&](const std::string& run, const Words& more) {
    Words command = on;
    command.push_back(run);
    command.insert(command.end(), more.begin(), more.end());
    job.ok(command);
  };
  const std::string rows = "kind,x\nd,0.5\na,0.5\na,3.5\n";

  train_on("still", {"--set", "train.optimizer.lr=0", "--set", "train.groups=null", "--set",
                     "train.epochs=1"});
  const std::vector<double> before = job.predict(rows);
  const std::vector<double> still = job.predict(rows, "still");
  for (const size_t row : {0, 1}) CHECK(std::abs(still[row] - before[row]) < 1e-3);

  train_on("next", {});
  const std::vector<double> next = job.predict(rows, "next");
  CHECK(std::abs(next[0] - 27.5) < 1.5);
  CHECK(std::abs(next[2] + 17.5) < 1.5);
}

TEST_CASE("table model: validation rows that the user names replace the folds") {
  const Workspace here;
  std::string table = "x,y\n";
  for (int row = 0; row < 80; ++row) table += fmt::format("{}.5,{}\n", row % 13, row % 13 > 6);
  here.write("t.csv", table);
  here.ok({"init", "t.csv", "--target", "y", "-o", "m.json", "--set", "data.validation=t.csv"});
  here.ok({"train", "m.json", "--out", "run", "--set", "train.epochs=1"});
  CHECK(here.ok({"eval", "run", "--json"}).json()["split"] == Json("validation"));
}

}  // namespace
}  // namespace dagweft::fixtures
