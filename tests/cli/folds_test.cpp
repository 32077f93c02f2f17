// Runs that are made of parts.

#include <fmt/format.h>

#include <csignal>

#include <dagweft/dagweft.hpp>
#include <dagweft/support/random.hpp>
#include <dagweft/tests/cli/workspace.hpp>

namespace dagweft::fixtures {
namespace {

/// A patient's visits share a level, which only the id can tell.
class Clinic : public Workspace {
 public:
  Clinic() {
    std::string table = "id,dose,y\n";
    for (uint32_t row = 0; row < 360; ++row) {
      const float dose = random_uniform(1, row);
      table += fmt::format("p{},{:.3f},{:.3f}\n", row / 6, dose,
                           100 + dose + 4 * random_uniform(2, row / 6));
    }
    write("visits.csv", table);
    write("model.json", R"({
      "inputs": {"id": {"shape": ["batch"], "dtype": "int32"}, "dose": {"shape": ["batch", 1]},
                 "y": {"shape": ["batch", 1]}},
      "parameters": {"slope": {"shape": [1]}},
      "nodes": [{"name": "level", "op": "embedding", "inputs": ["id"], "num_embeddings": 61,
                 "embedding_dim": 1},
                {"name": "effect", "op": "mul", "inputs": ["dose", "slope"]},
                {"name": "out", "op": "add", "inputs": ["level", "effect"]},
                {"name": "loss", "op": "mse_loss", "inputs": ["out", "y"]}],
      "outputs": ["out"],
      "train": {"loss": "loss", "epochs": 10, "optimizer": {"type": "adam", "lr": 0.1}},
      "data": {"train": "visits.csv", "validation": 0.25, "inputs": {"y": {"standardize": true}}}})");
  }
};

std::vector<double> last_cells(const Workspace& here, const std::string& run, const char* data) {
  const Words lines = lines_of(here.ok({"predict", run, "--data", data}).out);
  std::vector<double> cells;
  for (const std::string& line : std::span(lines).subspan(1))
    cells.push_back(std::stod(line.substr(line.rfind(',') + 1)));
  return cells;
}

void check_mean_of_folds(const Workspace& here, const char* data) {
  const std::vector<double> whole = last_cells(here, "run", data);
  const std::vector<double> first = last_cells(here, "run/parts/fold1", data);
  const std::vector<double> second = last_cells(here, "run/parts/fold2", data);
  CHECK(first != second);
  for (size_t row = 0; row < whole.size(); ++row)
    CHECK(std::abs(whole[row] - (first[row] + second[row]) / 2) < 1e-4);
}

TEST_CASE("folds: the run predicts the mean of the probabilities, and exports") {
  const Workspace here;
  const Words brief = {"--folds", "2", "--set", "train.epochs=1", "--overwrite"};
  here.ok(training("run", brief));
  check_mean_of_folds(here, "pets.csv");
  here.ok({"export", "run", "-o", "run.onnx"});

  Words binary = training("run", brief);
  for (const char* change :
       {"nodes.logits.out_features=1", "nodes.loss.op=binary_cross_entropy_with_logits",
        R"(inputs.label={"shape": ["batch", 1]})"})
    binary.insert(binary.end(), {"--set", change});
  here.ok(binary);
  check_mean_of_folds(here, "pets.csv");
}

TEST_CASE("folds: eval pools the rows, and a held-out group is unknown") {
  const Clinic here;
  here.ok(training("run", {"--folds", "2", "--set", R"(data.split={"group": "id"})"}));
  check_mean_of_folds(here, "visits.csv");
  const Json all = here.ok({"eval", "run", "--json"}).json();
  const Json one = here.ok({"eval", "run/parts/fold1", "--json"}).json();
  const Json two = here.ok({"eval", "run/parts/fold2", "--json"}).json();
  CHECK(all["split"] == Json("out-of-fold"));
  CHECK(all["rows"] == Json(360));
  CHECK(all["mae"].number() == doctest::Approx((one["mae"].number() + two["mae"].number()) / 2));
  CHECK(all["fold_std"]["mae"].number() ==
        doctest::Approx(std::abs(one["mae"].number() - two["mae"].number()) / 2));
  CHECK(all["r2"].number() < 0.15);

  // One of the two models has not met this patient, and answers as for a stranger.
  here.write("two.csv", "id,dose\np0,0.5\nstranger,0.5\n");
  const std::vector<double> first = last_cells(here, "run/parts/fold1", "two.csv");
  const std::vector<double> second = last_cells(here, "run/parts/fold2", "two.csv");
  CHECK((first[0] == first[1]) != (second[0] == second[1]));

  std::filesystem::rename(here / "run", here / "moved");
  CHECK(here.ok({"eval", "moved", "--json"}).json() == all);
  here.write("visits.csv", here.read("visits.csv") + "p1,0.5,101\n");
  CHECK_MENTIONS(here.refusal({"eval", "moved"}), "has changed since training");
}

TEST_CASE("folds: new ids are measured beside known ones, and the test split stays apart") {
  const Clinic here;
  const Words unseen = {"--set", R"(data.split={"unseen": "id"})"};
  here.ok(training("plain", unseen));
  const Json plain = here.ok({"eval", "plain", "--json"}).json();
  CHECK(plain["known_ids"]["r2"].number() > 0.8);
  CHECK(plain["new_ids"]["r2"].number() < 0.2);
  CHECK(plain["new_ids"]["rows"].integer() + plain["known_ids"]["rows"].integer() ==
        plain["rows"].integer());
  CHECK_MENTIONS(here.read("plain/report.html"), R"("new_ids")");

  // Ids that come back lose nothing by having been held out whole.
  const auto error_of = [&](const char* split) {
    here.ok(training("mean", {"--folds", "3", "--overwrite", "--set", split, "--set",
                              "data.inputs.id.unknown_rate=0", "--set", "train.schedule=cosine"}));
    return here.ok({"eval", "mean", "--data", "visits.csv", "--json"}).json()["rmse"].number();
  };
  CHECK(error_of(R"(data.split={"unseen": "id"})") < error_of("data.seed=0") + 0.05);

  here.ok(training("run", {"--folds", "3", "--set", "data.test=0.1"}));
  const Json tested = here.ok({"eval", "run", "--json"}).json();
  CHECK(tested["rows"] == Json(36));
  CHECK(tested["out_of_fold"]["rows"] == Json(324));
}

TEST_CASE("refit: it predicts as a run on all rows, and is measured as one without them") {
  const Workspace here;
  const Words stopping = {"--set", "train.early_stopping.patience=1", "--set",
                          "train.monitor=val_accuracy"};
  here.ok(training("plain", stopping));
  Words refit = training("run", stopping);
  refit.insert(refit.end(), {"--set", "train.refit=true"});
  here.ok(refit);
  const int64_t best = parse_json({"", here.read("plain/outcome.json")})["best_epoch"].integer();
  CHECK(best < 6);
  here.ok(training("all",
                   {"--set", "data.validation=0", "--set", fmt::format("train.epochs={}", best)}));
  CHECK(here.read("run/weights.safetensors") == here.read("all/weights.safetensors"));
  CHECK(last_cells(here, "run", "pets.csv") == last_cells(here, "all", "pets.csv"));
  CHECK(here.read("run/metrics.jsonl") == here.read("plain/metrics.jsonl"));
  const Json figures = here.ok({"eval", "run", "--json"}).json();
  CHECK(figures["loss"] == here.ok({"eval", "plain", "--json"}).json()["loss"]);
  CHECK_MENTIONS(figures["remark"].text(), "first model");

  CHECK_MENTIONS(here.ok({"train", "run", "--out", "next"}).err, "run/parts/validation");
  remove_all(here / "run/parts");
  CHECK_MENTIONS(here.refusal({"eval", "run"}), "trained on its validation rows");
}

TEST_CASE("folds: a run that is killed and resumed ends as an unbroken one") {
  const Workspace here;
  Words more = {"--folds", "3", "--set", "train.epochs=60"};
  here.ok(training("whole", more));
  const pid_t process = here.start(training("run", more));
  here.wait_for_an_epoch("run/parts/fold1");
  kill(process, SIGKILL);
  here.wait_for(process);
  CHECK_MENTIONS(here.refusal(training("run", more)), "already holds a run");
  CHECK_MENTIONS(here.refusal(training("run", {"--resume"})), "other settings of `train.folds`");
  CHECK_MENTIONS(here.refusal(training("run", {"--resume", "--folds", "4"})), "folds");
  here.ok({"train", "run", "--out", "run", "--resume", "--threads", "2"});
  CHECK(here.results("run") == here.results("whole"));

  CHECK_MENTIONS(here.refusal(training("one", {"--weights", "run"})), "run/parts/fold1");
  CHECK_MENTIONS(here.refusal({"train", "run", "--out", "run", "--overwrite"}), "new folder");
  here.ok({"train", "run", "--out", "next", "--set", "train.epochs=1"});
  here.ok(training("run", {"--overwrite"}));
  CHECK(!exists(here / "run/parts/parts.json"));
  CHECK(!exists(here / "run/parts/fold1/weights.safetensors"));
}

TEST_CASE("folds: validation rows from elsewhere, or none, are refused") {
  const Workspace here;
  CHECK_MENTIONS(
      here.refusal(training("run", {"--folds", "2", "--set", "data.validation=pets.csv"})),
      "make those the `test` split");
  CHECK_MENTIONS(
      here.refusal(training("run", {"--set", "train.refit=true", "--set", "data.validation=0"})),
      "needs validation rows");
  CHECK(!exists(here / "run"));
}

TEST_CASE("folds: `fit` does as `train`, and the model is then their mean") {
  const Workspace here;
  here.ok(training("run", {"--folds", "2"}));
  Model model = Model::load(here / "model.json");
  model.set_threads(2);
  model.configure({.folds = 2});
  CHECK(model.fit().size() == 6);
  const Arrays predicted = Model::load(here / "run").predict_file(here / "pets.csv");
  const auto is_as_trained = [&] {
    return std::ranges::equal(model.predict_file(here / "pets.csv").at("logits").floats(),
                              predicted.at("logits").floats());
  };
  CHECK(is_as_trained());
  model.configure({.epochs = 1});
  CHECK(is_as_trained());
  model.fit();
  CHECK(!is_as_trained());
  model.configure({.folds = 1});
  CHECK_THROWS_WITH(model.fit(), doctest::Contains("mean of its folds"));
  model.reset();
  CHECK(model.fit().size() == 1);
}

}  // namespace
}  // namespace dagweft::fixtures
