// Losses whose prediction is not simply their target, through training, `eval` and `predict`.

#include <fmt/format.h>

#include <cmath>
#include <sstream>

#include <dagweft/data/array_files.hpp>
#include <dagweft/support/random.hpp>
#include <dagweft/tests/cli/workspace.hpp>

namespace dagweft::fixtures {
namespace {

/// A table of `x`, which is 0 or 1, and `y`, which runs evenly through `low` to `low + 100 * step`,
/// or twice that where `x` is 1. Its 202 rows leave a short last batch.
struct SpreadRun : Workspace {
  SpreadRun(double low, double step, std::string_view nodes, std::string_view outputs,
            bool standardizes = true) {
    std::string table = "x,y\n";
    for (int row = 0; row < 202; ++row) {
      const int place = row / 2;
      table += fmt::format("{},{}\n", row % 2, (1 + row % 2) * (low + step * place));
    }
    write("rows.csv", table);
    write("new.csv", "x\n0\n1\n");
    write("model.json", fmt::format(R"({{
      "inputs": {{"x": {{"shape": ["batch", 1]}}, "y": {{"shape": ["batch", 1]}}}},
      "nodes": [{}], "outputs": [{}],
      "data": {{"train": "rows.csv", "validation": "rows.csv",
               "inputs": {{"x": {{"column": "x"}}, "y": {{"column": "y", "standardize": {}}}}}}},
      "train": {{"loss": "loss", "epochs": 200, "batch_size": 64, "schedule": "cosine",
                "optimizer": {{"type": "adam", "lr": 0.1}}}}}})",
                                    nodes, outputs, standardizes));
    ok(training("run"));
  }

  /// The headings must be those, and each number within 3% of the wanted one.
  void check_predictions(const std::string& headings, const std::vector<double>& wanted) const {
    const std::string table = ok({"predict", "run", "--data", "new.csv"}).out;
    INFO(table);
    CHECK(lines_of(table).at(0) == headings);
    std::istringstream cells(table.substr(table.find('\n')));
    for (const double number : wanted) {
      double given = 0;
      (cells >> given).ignore();
      CHECK(given == doctest::Approx(number).epsilon(0.03));
    }
  }

  double figure(std::string_view key) const {
    return ok({"eval", "run", "--json"}).json()[key].number();
  }
};

// The mean distance of 0 to 100 from their middle is 25.25, and their variance is 850.
constexpr double even_mae = 1.5 * 25.25;

TEST_CASE("losses: a Poisson model is measured and predicts in counts, not their logarithms") {
  const SpreadRun folder(0, 0.1, R"(
    {"name": "log_rate", "op": "linear", "inputs": ["x"], "out_features": 1},
    {"name": "rate", "op": "exp"},
    {"name": "loss", "op": "poisson_nll_loss", "inputs": ["log_rate", "y"]})",
                         R"("rate", "log_rate")", false);
  folder.check_predictions("y,log_rate", {5, std::log(5), 10, std::log(10)});
  CHECK(folder.figure("mae") == doctest::Approx(even_mae / 10).epsilon(0.01));
  folder.write("rows.csv", "x,y\n0,1\n1,-2\n");
  CHECK_MENTIONS(folder.refusal(training("other")), "`y` is negative");
}

TEST_CASE("losses: a Gaussian's mean and variance are both in the target's units") {
  const SpreadRun folder(50, 1, R"(
    {"name": "mean", "op": "linear", "inputs": ["x"], "out_features": 1},
    {"op": "linear", "inputs": ["x"], "out_features": 1}, {"name": "var", "op": "exp"},
    {"name": "loss", "op": "gaussian_nll_loss", "inputs": ["mean", "y", "var"]})",
                         R"("mean", "var")");
  folder.check_predictions("y,var", {100, 850, 200, 3400});
  CHECK(folder.figure("mae") == doctest::Approx(even_mae).epsilon(0.01));
}

TEST_CASE("losses: quantiles are in the target's units, and the median is what is measured") {
  const SpreadRun folder(50, 1, R"(
    {"name": "q", "op": "linear", "inputs": ["x"], "out_features": 3},
    {"name": "loss", "op": "quantile_loss", "inputs": ["q", "y"], "quantiles": [0.1, 0.5, 0.9]})",
                         R"("q")");
  folder.check_predictions("q.0,q.1,q.2", {60, 100, 140, 120, 200, 280});
  CHECK(folder.figure("mae") == doctest::Approx(even_mae).epsilon(0.01));
}

TEST_CASE("losses: a contrastive loss is measured within each batch, also a short one") {
  const Workspace folder;
  // In the first batch, the second row's partner is nearer to the first row than that row's own.
  folder.write("rows.csv", "a,b,c,d\n1,0,1,0\n0,1,2,1\n-1,0,-1,0\n1,0,1,0\n0,1,0,1\n");
  folder.write("model.json", R"({
    "inputs": {"left": {"shape": ["batch", 2]}, "right": {"shape": ["batch", 2]}},
    "parameters": {"scale": {"shape": [1], "init": "ones"}},
    "nodes": [{"name": "tower", "op": "mul", "inputs": ["left", "scale"]},
              {"name": "scores", "op": "einsum", "inputs": ["tower", "right"], "equation": "id,jd->ij"},
              {"name": "own", "op": "arange", "end": "batch"},
              {"name": "loss", "op": "cross_entropy", "inputs": ["scores", "own"]}],
    "outputs": ["tower"],
    "data": {"train": "rows.csv", "validation": "rows.csv",
             "inputs": {"left": {"columns": ["a", "b"]}, "right": {"columns": ["c", "d"]}}},
    "train": {"loss": "loss", "epochs": 1, "batch_size": 3, "optimizer": {"type": "sgd", "lr": 0}}})");
  folder.ok(training("run"));
  const Json figures = folder.ok({"eval", "run", "--json"}).json();
  const double e = std::exp(1);
  const double total = std::log(1 + e + 1 / (e * e)) + std::log(1 + 2 / e) +
                       std::log(1 + 1 / (e * e) + 1 / (e * e * e)) + 2 * std::log(1 + 1 / e);
  CHECK(figures["loss"].number() == doctest::Approx(total / 5));
  CHECK(figures["accuracy"].number() == doctest::Approx(0.8));
  CHECK(figures["baseline"]["accuracy"].number() == doctest::Approx(0.4));
  CHECK(lines_of(folder.ok({"predict", "run", "--data", "rows.csv"}).out).size() == 6);
  CHECK_MENTIONS(
      folder.refusal({"predict", "run", "--data", "rows.csv", "--set", R"(outputs=["scores"])"}),
      "would depend on its batch");
  CHECK_MENTIONS(
      folder.refusal(training("folds", {"--folds", "2", "--set", "data.validation=null"})),
      "embeddings or alignments of its own");
}

/// Each sample shows 1 to 4 labels, each for 1 to 3 steps and then a gap. The steps are one-hot.
Arrays spoken_labels(int64_t samples) {
  std::vector<float> steps;
  std::vector<int32_t> labels;
  std::vector<int32_t> step_counts(samples);
  std::vector<int32_t> label_counts(samples);
  uint64_t draws = 0;
  const auto up_to = [&](int most) {
    return 1 + static_cast<int>(most * random_uniform(7, draws++));
  };
  for (int64_t sample = 0; sample < samples; ++sample) {
    label_counts[sample] = up_to(4);
    for (int32_t place = 0; place < label_counts[sample]; ++place) {
      labels.push_back(up_to(3));
      for (int left = up_to(3); left >= 0; --left, ++step_counts[sample]) {
        for (int shown = 0; shown < 4; ++shown)
          steps.push_back(shown == (left > 0 ? labels.back() : 0) ? 1 : 0);
      }
    }
  }
  return {{"x", Array({std::ssize(steps) / 4, 4}, steps)},
          {"x.lengths", Array({samples}, step_counts)},
          {"text", Array({std::ssize(labels)}, labels)},
          {"text.lengths", Array({samples}, label_counts)}};
}

struct TranscriberRun : Workspace {
  explicit TranscriberRun(std::string_view lengths) {
    save(rows);
    write("model.json", fmt::format(R"({{
      "inputs": {{"x": {{"shape": ["batch", "time", 4]}}, "steps": {{"shape": ["batch"], "dtype": "int32"}},
                 "text": {{"shape": ["batch", "labels"], "dtype": "int32"}},
                 "count": {{"shape": ["batch"], "dtype": "int32"}}}},
      "nodes": [{{"op": "linear", "inputs": ["x"], "out_features": 4}},
                {{"name": "scores", "op": "log_softmax", "dim": -1}},
                {{"name": "heard", "op": "ctc_greedy_decode", "inputs": ["scores", "steps"]}},
                {{"name": "loss", "op": "ctc_loss", "inputs": ["scores", "text", {}]}}],
      "outputs": ["heard"],
      "data": {{"train": "rows.safetensors", "validation": "rows.safetensors",
               "inputs": {{"steps": {{"length_of": "x"}}, "count": {{"length_of": "text"}}}}}},
      "train": {{"loss": "loss", "epochs": 12, "batch_size": 16, "optimizer": {{"type": "adam", "lr": 0.2}}}}}})",
                                    lengths));
  }

  void save(const Arrays& arrays) const {
    std::ostringstream bytes;
    write_safetensors(bytes, arrays);
    write("rows.safetensors", bytes.str());
  }

  Arrays rows = spoken_labels(50);
};

TEST_CASE("losses: CTC learns to transcribe ragged samples in padded batches") {
  for (const char* lengths : {R"("steps")", R"("steps", "count")"}) {
    INFO(std::string(lengths));
    TranscriberRun folder(lengths);
    const Outcome trained = folder.ok(training("run"));
    CHECK((trained.out + trained.err).find("would read padding") == std::string::npos);
    // The longest target has as many labels as there are classes, which must not hide their range.
    const Outcome evaluated = folder.ok({"eval", "run", "--json"});
    CHECK(evaluated.err.find("would read padding") == std::string::npos);
    const Json figures = evaluated.json();
    CHECK(figures["error_rate"].number() == 0);
    const Json alone = folder.ok({"eval", "run", "--json", "--set", "train.batch_size=1"}).json();
    CHECK(figures["loss"].number() == doctest::Approx(alone["loss"].number()));

    folder.ok({"predict", "run", "--data", "rows.safetensors", "-o", "heard.safetensors"});
    const Array heard = read_safetensors(folder / "heard.safetensors").arrays.at("heard");
    std::vector<int32_t> labels(heard.ints().begin(), heard.ints().end());
    std::erase(labels, -1);
    Array& text = folder.rows.at("text");
    CHECK(std::ranges::equal(labels, text.ints()));

    text.set(0, text.at(0) == 1 ? 2 : 1);
    folder.save(folder.rows);
    const Json amiss = folder.ok({"eval", "run", "--data", "rows.safetensors", "--json"}).json();
    CHECK(amiss["error_rate"].number() * static_cast<double>(text.size()) == doctest::Approx(1));
  }
}

TEST_CASE("losses: CTC refuses a length past its steps") {
  const TranscriberRun folder(R"("count", "steps")");
  CHECK_MENTIONS(folder.refusal(training("run")), "among its `target_lengths`, but has");
}

}  // namespace
}  // namespace dagweft::fixtures
