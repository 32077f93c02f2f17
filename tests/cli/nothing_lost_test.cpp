#include <chrono>
#include <csignal>
#include <thread>

#include <dagweft/support/random.hpp>
#include <dagweft/tests/cli/workspace.hpp>
#include <dagweft/train/run/folder_lock.hpp>

namespace dagweft::fixtures {
namespace {

TEST_CASE("runs: none is overwritten unless told to, nor by a training that cannot start") {
  const Workspace here;
  here.ok(training("run"));
  here.write("run/notes.txt", "mine");
  const std::string first = here.results("run");
  CHECK_MENTIONS(here.refusal(training("run")), "already holds a run");
  here.refusal(training("run", {"--overwrite", "--set", "data.train=absent.csv"}));
  here.refusal(training("run", {"--overwrite", "--weights", "pets.csv"}));
  CHECK(here.results("run") == first);

  here.ok(training("run", {"--overwrite", "--set", "train.epochs=1"}));
  CHECK(lines_of(here.read("run/metrics.jsonl")).size() == 1);
  CHECK(here.read("run/notes.txt") == "mine");
  const std::string model = here.read("model.json");
  for (const char* flag : {"--overwrite", "--resume"}) {
    CHECK_MENTIONS(here.refusal(training(".", {flag})), "is not a run");
  }
  CHECK(here.read("model.json") == model);
}

TEST_CASE("runs: a head of another size must be named as fresh") {
  const Workspace here;
  here.ok(training("first"));
  Arrays weights = read_safetensors(here / "first/weights.safetensors").arrays;
  weights["logits.bias"] = Array({1000});
  write_arrays(here / "other", source_of(weights));
  CHECK_MENTIONS(here.refusal(training("second", {"--weights", "other"})), "--fresh logits");
  CHECK_MENTIONS(here.refusal(training("second", {"--fresh", "logits"})), "needs weights");
  here.ok(
      training("second", {"--weights", "other", "--fresh", "logits.bias", "--fresh", "logits"}));
}

TEST_CASE("runs: training goes on from a run's weights") {
  const Workspace here;
  here.ok(training("first"));
  const Words still = {"--set", "train.optimizer.lr=0", "--set", "nodes.norm.trainable=false"};
  Words words = training("second", still);
  SUBCASE("named by --weights") { words.insert(words.end(), {"--weights", "first"}); }
  SUBCASE("that serves as the model") { words[1] = "first"; }
  here.ok(words);
  CHECK(here.read("second/weights.safetensors") == here.read("first/weights.safetensors"));
}

TEST_CASE("runs: resuming adds epochs, and notices any other change") {
  const Workspace here;
  here.ok(training("whole"));
  here.ok(training("run", {"--set", "train.max_steps=8"}));
  here.ok(training("run", {"--resume", "--set", "train.epochs=4"}));
  const std::string before = here.results("run");
  CHECK_MENTIONS(here.refusal(training("run", {"--resume", "--set", "train.optimizer.lr=0.5"})),
                 "`train.optimizer.lr`, which was 0.01 and is now 0.5");
  const std::string table = here.read("pets.csv");
  here.write("pets.csv", table + "new,30,5000,small\n");
  CHECK_MENTIONS(here.refusal(training("run", {"--resume"})), "data has changed");
  CHECK_MENTIONS(here.refusal({"eval", "run"}), "has changed since training");
  CHECK(here.results("run") == before);

  here.write("moved.csv", table);
  here.ok({"train", "run", "--out", "run", "--resume", "--threads", "2", "--set", "train.epochs=6",
           "--set", "data.train=" + (here / "moved.csv").string()});
  CHECK(here.results("run") == here.results("whole"));
}

TEST_CASE("runs: resuming keeps the backend's choices") {
  const Workspace here;
  here.ok(training("run", {"--set", "train.epochs=1", "--set", "train.precision=bf16"}));
  Json facts = parse_json({"run.json", here.read("run/run.json")});
  facts.object().set("tuning", to_json(Tuning{.slice_percent = 25}));
  here.write("run/run.json", to_pretty_string(facts));
  here.ok(training("run", {"--resume", "--tune", "--set", "train.precision=bf16"}));
  CHECK(here.read("run/run.json") == to_pretty_string(facts));
}

TEST_CASE("runs: a damaged checkpoint gives way to the one before") {
  const Workspace here;
  here.ok(training("whole"));
  here.ok(training("run", {"--set", "train.epochs=3", "--set", "train.checkpoint_seconds=0"}));
  std::string bytes = here.read("run/checkpoint.safetensors");
  SUBCASE("cut short") { bytes.resize(bytes.size() / 2); }
  SUBCASE("with one bit flipped") { bytes[bytes.size() - 1500] ^= 1; }
  here.write("run/checkpoint.safetensors", bytes);
  CHECK_MENTIONS(here.ok(training("run", {"--resume"})).err, "is damaged");
  CHECK(here.results("run") == here.results("whole"));

  here.write("run/checkpoint.safetensors", bytes);
  here.write("run/checkpoint.previous.safetensors", "");
  CHECK_MENTIONS(here.refusal(training("run", {"--resume"})), "previous.safetensors` is damaged");
  CHECK(here.results("run") == here.results("whole"));
}

TEST_CASE("runs: a save that fails halfway is a clear error, and harms nothing") {
  const Workspace here;
  here.ok(training("whole"));
  here.ok(training("run", {"--set", "train.epochs=3"}));
  const std::string checkpoint = here.read("run/checkpoint.safetensors");
  // In blocks of 512 bytes: room for every file but the checkpoint.
  const std::string limit = "ulimit -f " + std::to_string(checkpoint.size() / 512 - 1);
  const Outcome failed = here.wait_for(here.start(training("run", {"--resume"}), limit));
  CHECK(failed.code == 1);
  CHECK_MENTIONS(failed.err, "cannot write `run/checkpoint");
  CHECK(here.read("run/checkpoint.safetensors") == checkpoint);
  here.ok({"eval", "run"});
  here.ok(training("run", {"--resume"}));
  CHECK(here.results("run") == here.results("whole"));
}

TEST_CASE("runs: two processes cannot write one") {
  const Workspace here;
  const FolderLock held(here / "run");
  CHECK_MENTIONS(here.refusal(training("run", {"--resume"})), "another process");
}

TEST_CASE("runs: a non-finite value leaves the weights and the metrics of the step before") {
  const Workspace here;
  here.write("line.json", line);
  write_arrays(here / "rows.safetensors", source_of(line_rows({1}, {0})));
  const auto diverging = [](const char* run, const std::string& epochs) {
    return Words{"train", "line.json",
                 "--out", run,
                 "--set", "data.train=rows.safetensors",
                 "--set", "train.optimizer.lr=1000",
                 "--set", "train.epochs=" + epochs};
  };
  CHECK_MENTIONS(here.refusal(diverging("run", "20")), "at step 7, first in `loss` (mse_loss)");
  here.ok(diverging("short", "6"));
  CHECK(here.results("run") == here.results("short"));
}

TEST_CASE("runs: no result is written over a part of one") {
  const Workspace here;
  here.ok(training("run"));
  create_symlink(here / "run/run.json", here / "link.csv");
  for (const char* file : {"run/weights.safetensors", "run/model.json", "link.csv"}) {
    CHECK_MENTIONS(here.refusal({"predict", "run", "--data", "pets.csv", "-o", file}),
                   "is part of a run");
  }
  CHECK_MENTIONS(here.refusal({"run", "run", "--feed", "any", "-o", "run/weights.safetensors"}),
                 "is part of a run");
  for (int time = 0; time < 2; ++time)
    here.ok({"predict", "run", "--data", "pets.csv", "-o", "run/out.csv"});
}

TEST_CASE("runs: SIGINT and SIGTERM save and stop") {
  const Workspace here;
  for (const int signal : {SIGINT, SIGTERM}) {
    const std::string run = "run" + std::to_string(signal);
    const pid_t process = here.start(training(run, {"--set", "train.epochs=100000"}));
    here.wait_for_an_epoch(run);
    kill(process, signal);
    const Outcome stopped = here.wait_for(process);
    CHECK(stopped.code == 128 + signal);
    CHECK_MENTIONS(stopped.err, "stopped and saved");
    CHECK_MENTIONS(here.read(run + "/outcome.json"), "confusion_matrix");
    here.ok({"eval", run});

    const size_t done = lines_of(here.read(run + "/metrics.jsonl")).size();
    const std::string epochs = "train.epochs=" + std::to_string(done + 2);
    CHECK_MENTIONS(here.ok(training(run, {"--resume", "--set", epochs})).err, "resuming after");
    here.ok(training("whole", {"--overwrite", "--set", epochs}));
    CHECK(here.results(run) == here.results("whole"));
  }
}

TEST_CASE("runs: a hundred kills at random moments lose nothing") {
  const Workspace here;
  const auto resuming = [](const char* run, const std::string& setting) {
    return training(
        run, {"--resume", "--set", "train.epochs=100", "--set", "train.early_stopping.patience=100",
              "--set", "train.average_weights=ema", "--set", setting});
  };
  const std::string seldom = "train.checkpoint_seconds=1000";
  const auto start = std::chrono::steady_clock::now();
  here.ok(resuming("whole", seldom));
  const auto duration = std::chrono::steady_clock::now() - start;

  int resumed = 0;
  for (uint32_t kills = 0, tries = 0; kills < 100; ++tries) {
    // With checkpoints this close, most kills land in the writing of one.
    const pid_t process = here.start(resuming("run", "train.checkpoint_seconds=0.0003"));
    std::this_thread::sleep_for(duration * 1.2 * random_uniform(5, tries));
    kill(process, SIGKILL);
    const Outcome outcome = here.wait_for(process);
    REQUIRE(outcome.err.find("damaged") == std::string::npos);
    resumed += outcome.err.find("resuming after") != std::string::npos ? 1 : 0;
    if (outcome.code == 128 + SIGKILL) {
      ++kills;
      continue;
    }
    REQUIRE_MESSAGE(outcome.code == 0, outcome.err);
    REQUIRE(here.results("run") == here.results("whole"));
    remove_all(here / "run");
  }
  here.ok(resuming("run", seldom));
  CHECK(here.results("run") == here.results("whole"));
  CHECK(resumed > 0);
}

}  // namespace
}  // namespace dagweft::fixtures
