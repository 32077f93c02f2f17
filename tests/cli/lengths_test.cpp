#include <fmt/format.h>

#include <sstream>

#include <dagweft/data/array_files.hpp>
#include <dagweft/support/random.hpp>
#include <dagweft/tests/cli/workspace.hpp>
#include <dagweft/tests/train/ragged_fixtures.hpp>

namespace dagweft::fixtures {
namespace {

void write_archive(const Workspace& folder, const std::string& name, const Arrays& arrays) {
  std::ostringstream bytes;
  write_safetensors(bytes, arrays);
  folder.write(name, bytes.str());
}

/// Signals of two channels, the second around 100, and targets that are twice as large.
Arrays signals(int64_t time) {
  Array x({6, 2, time});
  Array y({6, 2, time});
  for (int64_t at = 0; at < x.size(); ++at) {
    x.set(at, random_uniform(at / time, at % time) + (at / time % 2 == 1 ? 100 : 0));
    y.set(at, 2 * x.at(at));
  }
  return {{"x", x}, {"y", y}};
}

/// Trained at time=50, with `other.safetensors` at time=80.
struct SignalRun : Workspace {
  explicit SignalRun(std::string_view nodes, std::string_view more = "") {
    write("model.json", fmt::format(R"({{
      "inputs": {{"x": {{"shape": ["batch", 2, "time"]}}, "y": {{"shape": ["batch", 2, "time"]}}}}, {}
      "nodes": [{}, {{"name": "loss", "op": "mse_loss", "inputs": ["out", "y"]}}],
      "outputs": ["out"],
      "data": {{"train": "own.safetensors", "inputs": {{"x": {{"standardize": true}}}}}},
      "train": {{"loss": "loss", "epochs": 1, "batch_size": 4, "metrics": ["mae"]}}}})",
                                    more, nodes));
    write_archive(*this, "own.safetensors", signals(50));
    write_archive(*this, "other.safetensors", signals(80));
    ok(training("run"));
  }
  std::string refusal_of_other() const {
    return refusal({"eval", "run", "--data", "other.safetensors"});
  }
};

constexpr std::string_view pointwise =
    R"({"op": "conv1d", "inputs": ["x"], "out_channels": 2, "kernel_size": 1)";

TEST_CASE("lengths: a run evaluates, predicts and trains on at another size") {
  const SignalRun folder(std::string(pointwise) + R"(, "name": "out"})");
  folder.ok({"predict", "run", "--data", "own.safetensors", "-o", "short.safetensors"});
  folder.ok({"predict", "run", "--data", "other.safetensors", "-o", "long.safetensors"});
  const Array shorter = read_safetensors(folder / "short.safetensors").arrays.at("out");
  const Array longer = read_safetensors(folder / "long.safetensors").arrays.at("out");
  REQUIRE(longer.shape() == Sizes{6, 2, 80});
  for (int64_t at = 0; at < shorter.size(); ++at) {
    REQUIRE(longer.at(at / 50 * 80 + at % 50) == doctest::Approx(shorter.at(at)));
  }
  const Array y = signals(80).at("y");
  double errors = 0;
  for (int64_t at = 0; at < y.size(); ++at) errors += std::abs(longer.at(at) - y.at(at));
  const Json figures = folder.ok({"eval", "run", "--data", "other.safetensors", "--json"}).json();
  CHECK(figures["mae"].number() == doctest::Approx(errors / 960));
  folder.ok(training("more", {"--weights", "run", "--set", "data.train=other.safetensors"}));
}

TEST_CASE("lengths: a weight, a scaling or a constraint that ties a size is named") {
  const SignalRun weight(R"({"name": "out", "op": "add", "inputs": ["y", "bias"]})",
                         R"("parameters": {"bias": {"shape": ["time"]}},)");
  CHECK_MENTIONS(weight.refusal_of_other(), "`time` was 50 in training, and is 80");

  const SignalRun scaling(R"({"op": "neg", "inputs": ["x"]}, {"name": "out", "op": "prelu"})");
  CHECK_MENTIONS(scaling.refusal_of_other(),
                 "fitted to each of 50 places along `time`, which here is 80");

  const SignalRun constraint(std::string(pointwise) + R"(},
    {"name": "fold", "op": "reshape", "shape": ["batch", 2, "time / 25", 25]},
    {"name": "out", "op": "reshape", "shape": ["batch", 2, "time"]})");
  CHECK_MENTIONS(constraint.refusal_of_other(), "fold");
}

TEST_CASE("lengths: series in a table train, and give a line for each step") {
  const Workspace folder;
  folder.write("model.json", R"({
    "inputs": {"x": {"shape": ["batch", "time", 1]}, "y": {"shape": ["batch", "time"]}},
    "nodes": [{"name": "out", "op": "linear", "inputs": ["x"], "out_features": 1},
              {"name": "loss", "op": "mse_loss", "inputs": ["out", "y"]}],
    "outputs": ["out"],
    "data": {"train": "t.csv", "validation": 0.2, "window": {"by": "who"},
             "inputs": {"x": {"standardize": true}, "y": {"standardize": true}}},
    "train": {"loss": "loss", "epochs": 20, "batch_size": 4, "optimizer": {"type": "sgd", "lr": 0.2}}})");
  std::string table = "who,dose,y\n";
  for (int64_t series = 0; const int64_t length : random_lengths(20, 12)) {
    for (int64_t step = 0; step < length; ++step)
      table += fmt::format("s{},{},{}\n", series, step, 100 + 2 * step);
    ++series;
  }
  folder.write("t.csv", table);
  folder.ok(training("run"));
  folder.write("new.csv", "who,dose\na,1\na,20\nb,3\n");
  const Words lines = lines_of(folder.ok({"predict", "run", "--data", "new.csv"}).out);
  REQUIRE(lines.size() == 4);
  CHECK(lines[0] == "who,step,y");
  CHECK(lines[3].starts_with("b,0,"));
  CHECK(std::stod(lines[2].substr(4)) == doctest::Approx(140).epsilon(1e-3));
  folder.ok({"bench", "run", "--seconds", "0.01"});
  CHECK_MENTIONS(folder.refusal({"predict", "run", "--data", "new.csv", "-o", "p.npy"}),
                 "is ragged");
}

TEST_CASE("lengths: a ragged run resumes to the same bits, and expects lengths") {
  const Workspace folder;
  folder.write("model.json", tagger());
  write_archive(folder, "rows.safetensors", sequences(random_lengths(22, 15)));
  const auto until = [](const std::string& run, const std::string& steps) {
    return training(run, {"--resume", "--set", "data.train=rows.safetensors", "--set",
                          "data.validation=0.2", "--set", "train.max_steps=" + steps});
  };
  folder.ok(until("whole", "9"));
  folder.ok(until("parts", "3"));
  folder.ok(until("parts", "9"));
  CHECK(folder.results("parts") == folder.results("whole"));

  Arrays padded = {{"x", Array({2, 5, 2})}};
  write_archive(folder, "new.safetensors", padded);
  CHECK_MENTIONS(folder.ok({"predict", "whole", "--data", "new.safetensors"}).err,
                 "no `x.lengths`");
  padded["lengths"] = Array({2}, std::vector<int32_t>{5, 2});
  write_archive(folder, "new.safetensors", padded);
  CHECK_MENTIONS(folder.refusal({"predict", "whole", "--data", "new.safetensors"}), "rename it");
}

TEST_CASE("lengths: `memory_limit` is planned for the longest batch") {
  if (is_sanitized) return;
  const Workspace folder;
  folder.write("model.json",
               sequence_model(R"({"op": "linear", "inputs": ["x"], "out_features": 4096},
    {"op": "softmax", "dim": -1}, {"name": "out", "op": "linear", "out_features": 2},
    {"name": "loss", "op": "mse_loss", "inputs": ["out", "y"]})"));
  const Words limited = {"--set", "data.train=rows.safetensors", "--set",
                         "train.memory_limit=400MB"};
  write_archive(folder, "rows.safetensors", sequences({3, 9, 5, 4, 2}));
  folder.ok(training("short", limited));
  write_archive(folder, "rows.safetensors", sequences({3, 9, 5, 4, 40000}));
  CHECK_MENTIONS(folder.refusal(training("long", limited)), "over `memory_limit`");
}

}  // namespace
}  // namespace dagweft::fixtures
