#include <csignal>

#include <dagweft/tests/cli/workspace.hpp>

namespace dagweft::fixtures {
namespace {

class Sweeps : public Workspace {
 public:
  static Words sweep(const std::string& folder, const std::string& vary, const Words& more = {}) {
    Words words = {"sweep", "model.json", "--out", folder, "--vary", vary, "--threads", "1"};
    words.insert(words.end(), more.begin(), more.end());
    return words;
  }

  Json record(const std::string& folder) const {
    return parse_json({"", read(folder + "/sweep.json")});
  }
  Json::List ranking(const std::string& folder) const { return record(folder)["ranking"].list(); }

  /// The results of plain training with the best trial's value.
  std::string results_of_best(const std::string& folder, const std::string& path,
                              Words more = {}) const {
    const Json::List values = ranking(folder)[0]["values"].list();
    if (!values.empty()) more.insert(more.end(), {"--set", path + "=" + values[0].text()});
    more.insert(more.begin(),
                {"train", "model.json", "--out", "plain", "--overwrite", "--threads", "1"});
    ok(more);
    return results("plain");
  }
};

constexpr const char* rates = "train.optimizer.lr=log:1e-5:0.1";

TEST_CASE_FIXTURE(Sweeps,
                  "sweep: the best is the run that its flags train, and failures are passed") {
  const Outcome outcome = ok(sweep("s", "train.optimizer.lr=1e-5,0.01,0.05,-1,1e38"));
  const Json::List trials = ranking("s");
  // The model as written is one of the grid's points.
  REQUIRE(trials.size() == 5);
  CHECK(trials[0]["score"].number() <= trials[1]["score"].number());
  CHECK(trials[2]["values"] == Json(Words{"1e-5"}));
  CHECK((trials[3]["state"] == Json("failed") && trials[4]["state"] == Json("failed")));
  CHECK(results("s/best") == results_of_best("s", "train.optimizer.lr"));
  CHECK(ok({"eval", "s/best", "--json"}).json()["loss"].number() ==
        doctest::Approx(trials[0]["score"].number()).epsilon(1e-5));
  CHECK_MENTIONS(outcome.out, "--set train.optimizer.lr=0.0");
  CHECK_MENTIONS(outcome.out, "flatters");
  CHECK_MENTIONS(read("s/report.html"), R"("sweep":)");
}

TEST_CASE_FIXTURE(Sweeps,
                  "sweep: one that is killed, stopped or made longer ends as an unbroken one") {
  Words options = {"--set", "train.epochs=30", "--set", "train.checkpoint_seconds=0.005",
                   "--resume"};
  SUBCASE("of plain runs") {}
  SUBCASE("of folds") { options.insert(options.end(), {"--set", "train.folds=2"}); }
  const auto with_trials = [&](const char* folder, const char* count) {
    Words words = sweep(folder, rates, options);
    words.insert(words.end(), {"--trials", count});
    return words;
  };
  CHECK_MENTIONS(ok(with_trials("whole", "8")).out, "stopped");
  ok(with_trials("broken", "3"));
  const std::string part = options.size() > 5 ? "/parts/fold1" : "";
  for (const auto& [signal, trial] : {std::pair{SIGINT, "trial-04"}, {SIGKILL, "trial-06"}}) {
    const pid_t process = start(with_trials("broken", "8"));
    wait_for_an_epoch("broken/" + (trial + part));
    kill(process, signal);
    wait_for(process);
  }
  ok(sweep("broken", rates, options));
  CHECK(read("broken/sweep.json") == read("whole/sweep.json"));
  CHECK(results("broken/best") == results("whole/best"));
}

TEST_CASE_FIXTURE(Sweeps, "sweep: only the best trial is refitted") {
  const Words refit = {"--set", "train.refit=true"};
  ok(sweep("s", "train.optimizer.lr=1e-4,0.05", refit));
  CHECK(exists(*this / "s/best/parts/refit"));
  CHECK_FALSE(exists(*this / "s/trial-01/parts"));
  CHECK(results("s/best") == results_of_best("s", "train.optimizer.lr", refit));
}

TEST_CASE_FIXTURE(Sweeps,
                  "sweep: a wrong path or an unfair comparison is refused before it trains") {
  CHECK_MENTIONS(refusal(sweep("s", "train.optimiser.lr=1,2")), "did you mean `optimizer`");
  CHECK_MENTIONS(refusal(sweep("s", "nodes.hiden.out_features=1:9")), "did you mean `hidden`");
  CHECK_MENTIONS(refusal(sweep("s", "train.epochs=9:1"), 2), "from low to high");
  for (const char* vary : {"data.seed=1,2", "data.validation=0.1,0.3", "train.folds=2,3",
                           "data.inputs.label.column=name,size"}) {
    CHECK_MENTIONS(refusal(sweep("s", vary)), "changes the held-out rows or their targets");
  }
  const std::string smoothing = "nodes.loss.label_smoothing=0.1,0.2";
  CHECK_MENTIONS(refusal(sweep("s", smoothing, {"--metric", "loss"})), "what `loss` means");
  CHECK_MENTIONS(refusal(sweep("s", rates, {"--metric", "r2"})), "no figure `r2`");
  CHECK_MENTIONS(refusal(sweep("s", rates, {"--set", "data.validation=null"})), "there is none");
  CHECK_FALSE(exists(*this / "s"));

  CHECK_MENTIONS(ok(sweep("s", smoothing)).err, "compared by `val_log_loss`");
  CHECK(ok(sweep("t", "nodes.hidden.out_features=4")).err.find("compared by") == std::string::npos);
}

TEST_CASE_FIXTURE(Sweeps, "sweep: nothing is replaced unless that is asked for") {
  const std::string seeds = "train.seed=1,2";
  ok(sweep("s", seeds));
  write("s/notes.txt", "mine");
  const std::string before = read("s/sweep.json");
  CHECK_MENTIONS(refusal(sweep("s", seeds)), "already holds a sweep");
  CHECK_MENTIONS(refusal(sweep("s", rates, {"--resume"})), "another choice of values");
  CHECK_MENTIONS(refusal(sweep("s", "train.sed=1", {"--overwrite"})), "`seed`");
  CHECK_MENTIONS(refusal(sweep("s", seeds, {"--overwrite", "--set", "train.weights=s/best"})),
                 "would remove");
  CHECK_MENTIONS(refusal(sweep("s/best", seeds, {"--overwrite"})), "is not a sweep");
  write("pets.csv", read("pets.csv") + "one more,30,5000,small\n");
  CHECK_MENTIONS(refusal(sweep("s", seeds, {"--resume"})), "another set of data");
  CHECK(read("s/sweep.json") == before);

  ok(sweep("s", "train.seed=3", {"--overwrite"}));
  CHECK_FALSE(exists(*this / "s/trial-03"));
  CHECK(read("s/notes.txt") == "mine");
}

}  // namespace
}  // namespace dagweft::fixtures
