// The real program under a real `mpiexec`.

#include <fmt/format.h>
#include <sys/stat.h>

#include <chrono>
#include <csignal>
#include <fstream>
#include <thread>

#include <dagweft/data/array_files.hpp>
#include <dagweft/tests/cli/workspace.hpp>
#include <dagweft/tests/ops/trial.hpp>
#include <dagweft/tests/paths.hpp>

namespace dagweft::fixtures {
namespace {

bool lacks_mpi() noexcept { return paths::mpiexec().empty(); }

/// Open MPI's switches for root, for more ranks than cores, and for a quick start on one host.
/// It must not patch `mmap`, which a sanitizer has taken over, and it leaks.
constexpr const char* mpi_settings =
    "export PATH=/usr/bin:/bin HOME=$PWD OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 "
    "PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,sm "
    "OMPI_MCA_memory=^patcher ASAN_OPTIONS=\"$ASAN_OPTIONS:detect_leaks=0\" MPIEXEC_TIMEOUT=300";

constexpr std::string_view image_model = R"({
  "inputs": {"image": {"shape": ["batch", 2, 6, 6]}, "label": {"shape": ["batch"], "dtype": "int32"}},
  "nodes": [
    {"op": "conv2d", "out_channels": 16, "kernel_size": 3, "padding": 1, "bias": false},
    {"op": "batch_norm"}, {"op": "tanh"}, {"op": "dropout2d", "p": 0.2},
    {"op": "conv2d", "out_channels": 16, "kernel_size": 3, "padding": 1, "bias": false},
    {"op": "batch_norm"}, {"op": "relu"}, {"op": "dropout", "p": 0.2},
    {"op": "mean", "dim": [2, 3]},
    {"name": "logits", "op": "linear", "out_features": 3},
    {"name": "loss", "op": "cross_entropy", "inputs": ["logits", "label"]}
  ],
  "outputs": ["logits"],
  "train": {"loss": "loss", "optimizer": {"type": "sgd", "lr": 0.05, "momentum": 0.9}, "epochs": 2,
            "batch_size": 10, "metrics": ["accuracy", "auc"]},
  "data": {"train": "images.safetensors", "validation": 0.25,
           "inputs": {"image": {"standardize": true, "augment": {"flip": true}}}}
})";

class Cluster : public Workspace {
 public:
  /// `script` is for each rank's shell, which then becomes the command.
  pid_t launch(int ranks, const Words& command, const std::string& script = ":") const {
    Words words = {paths::mpiexec(),
                   "-n",
                   std::to_string(ranks),
                   "/bin/sh",
                   "-c",
                   "rank=${OMPI_COMM_WORLD_RANK-$PMI_RANK}; " + script + R"(; exec "$@")",
                   "sh"};
    words.insert(words.end(), command.begin(), command.end());
    return start_command(words, mpi_settings);
  }

  Outcome on(int ranks, Words arguments, const std::string& script = ":") const {
    arguments.insert(arguments.begin(), paths::program());
    return wait_for(launch(ranks, arguments, script));
  }

  Outcome ok_on(int ranks, const Words& arguments) const {
    Outcome outcome = on(ranks, arguments);
    REQUIRE_MESSAGE(outcome.code == 0, outcome.err);
    return outcome;
  }

  /// Starts a training on two ranks, and waits for its first epoch.
  pid_t launch_training(Words arguments) const {
    arguments.insert(arguments.begin(), paths::program());
    const pid_t job = launch(2, arguments, "echo $$ >pid.$rank");
    wait_for_an_epoch("run");
    return job;
  }

  void signal_rank(int rank, int number) const {
    kill(std::stoi(read(fmt::format("pid.{}", rank))), number);
  }

  Arrays weights(const std::string& run) const {
    return read_safetensors(*this / run / "weights.safetensors").arrays;
  }

  void check_close_runs(const std::string& run, const std::string& expected) const {
    CHECK(test::mismatch(weights(run), weights(expected), 2e-5) == "");
    const Records records = parse_json_lines(read(run + "/metrics.jsonl"));
    const Records wanted = parse_json_lines(read(expected + "/metrics.jsonl"));
    REQUIRE(records.size() == wanted.size());
    for (size_t epoch = 0; epoch < wanted.size(); ++epoch) {
      for (const Member& figure : wanted[epoch]) {
        CHECK(records[epoch][figure.key].number() ==
              doctest::Approx(figure.value.number()).epsilon(2e-5));
      }
    }
  }
};

/// Without Adam, which turns the rounding of a gradient of 0 into whole steps.
Words steady_training(const std::string& run, Words more = {}) {
  more.insert(more.begin(), {"train", "model.json", "--out", run, "--set",
                             R"(train.optimizer={"type":"sgd","lr":0.05,"momentum":0.9})"});
  return more;
}

size_t count_of(const std::string& part, const std::string& text) {
  size_t count = 0;
  for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

TEST_CASE("mpi: ranks share a sweep's trials, with the results of one process" *
          doctest::skip(lacks_mpi())) {
  const Cluster here;
  const auto sweep = [](const std::string& folder) {
    return Words{
        "sweep",    "model.json", "--out",     folder, "--vary", "train.optimizer.lr=log:1e-5:0.1",
        "--trials", "8",          "--threads", "1"};
  };
  const Outcome alone = here.ok(sweep("alone"));
  const Outcome shared = here.ok_on(3, sweep("shared"));
  CHECK(count_of("stopped", alone.out) > 0);
  CHECK(count_of("trial-", shared.err) == 8);
  CHECK(here.read("shared/sweep.json") == here.read("alone/sweep.json"));
  CHECK(here.results("shared/best") == here.results("alone/best"));

  const Outcome apart = here.on(2, sweep("apart"), "mkdir $rank; cp *.json *.csv $rank; cd $rank");
  CHECK(apart.code == 1);
  CHECK(count_of("a folder that all their hosts share", apart.err) == 1);
}

TEST_CASE("mpi: 2, 3 and 4 ranks match one process" * doctest::skip(lacks_mpi())) {
  const Cluster here;
  SUBCASE("on an MLP") {}
  SUBCASE("on a CNN") {
    // 42 rows to train on end in a batch of 2, which leaves shares empty.
    std::mt19937 random(1);
    std::ofstream file(here / "images.safetensors");
    write_safetensors(file, {{"image", test::random_array({{56, 2, 6, 6}}, 0, 1, random)},
                             {"label", test::random_array({{56}, DType::int32}, 0, 2, random)}});
    here.write("model.json", image_model);
  }
  const Words brief = {"--set", "train.epochs=2"};
  here.ok(steady_training("one", brief));
  for (const int ranks : {2, 3, 4}) {
    INFO(ranks, " ranks");
    const std::string run = std::to_string(ranks);
    const Outcome outcome = here.ok_on(ranks, steady_training(run, brief));
    CHECK(count_of("Finished", outcome.out) == 1);
    CHECK(count_of("epoch 1/", outcome.err) == 1);
    here.check_close_runs(run, "one");
  }
}

TEST_CASE("mpi: a run resumes at another count of ranks" * doctest::skip(lacks_mpi())) {
  const Cluster here;
  here.ok(steady_training("one", {"--set", "train.epochs=3"}));
  here.ok(steady_training("run", {"--set", "train.max_steps=4"}));
  CHECK_MENTIONS(
      here.ok_on(3, steady_training("run", {"--resume", "--set", "train.max_steps=9"})).err,
      "the run used 1 ranks and now uses 3");
  here.ok_on(2, steady_training("run", {"--resume", "--set", "train.max_steps=14"}));
  here.ok(steady_training("run", {"--resume", "--set", "train.epochs=3"}));
  here.check_close_runs("run", "one");
}

TEST_CASE("mpi: a rank that is killed or stopped ends the job, and nothing is lost" *
          doctest::skip(lacks_mpi())) {
  const Cluster here;
  const auto for_epochs = [](const std::string& run, size_t epochs) {
    return steady_training(run, {"--resume", "--set", "train.checkpoint_seconds=0.01", "--set",
                                 fmt::format("train.epochs={}", epochs)});
  };
  for (const int number : {SIGKILL, SIGTERM}) {
    const pid_t job = here.launch_training(for_epochs("run", 10'000'000));
    const auto start = std::chrono::steady_clock::now();
    here.signal_rank(1, number);
    const Outcome outcome = here.wait_for(job);
    CHECK(std::chrono::steady_clock::now() - start < std::chrono::seconds(30));
    CHECK(outcome.code != 0);
    if (number == SIGTERM) CHECK_MENTIONS(outcome.err, "stopped and saved");

    const size_t epochs = lines_of(here.read("run/metrics.jsonl")).size() + 2;
    CHECK_MENTIONS(here.ok_on(2, for_epochs("run", epochs)).err, "resuming after");
    here.ok_on(2, for_epochs("whole", epochs));
    CHECK(here.results("run") == here.results("whole"));
    for (const char* run : {"run", "whole"}) remove_all(here / run);
  }
}

TEST_CASE("mpi: folds and a refit match one process" * doctest::skip(lacks_mpi())) {
  const Cluster here;
  const Words parts = {"--folds", "2", "--set", "train.refit=true", "--set", "train.epochs=2"};
  here.ok(steady_training("alone", parts));
  here.ok_on(2, steady_training("run", parts));
  for (const Words& data : {Words(), Words{"--data", "pets.csv"}}) {
    const auto loss_of = [&](const std::string& run) {
      Words words = {"eval", run, "--json"};
      words.insert(words.end(), data.begin(), data.end());
      return here.ok(words).json()["loss"].number();
    };
    CHECK(loss_of("run") == doctest::Approx(loss_of("alone")).epsilon(1e-4));
  }
}

TEST_CASE("mpi: an error on any rank is printed once" * doctest::skip(lacks_mpi())) {
  const Cluster here;
  const Outcome everywhere = here.on(3, steady_training("run", {"--set", "train.epohcs=1"}));
  CHECK(everywhere.code == 1);
  CHECK(count_of("error: ", everywhere.err) == 1);

  create_directory(here / "other");
  here.write("other/model.json", here.read("model.json"));
  const Outcome on_one = here.on(2, steady_training("run"), "[ $rank = 0 ] || cd other");
  CHECK(on_one.code == 1);
  CHECK(count_of("error: on rank 1 (", on_one.err) == 1);
  CHECK_MENTIONS(on_one.err, "pets.csv");
  CHECK(!exists(here / "run"));
}

TEST_CASE("mpi: an error ends the job even while rank 0 is stuck" * doctest::skip(lacks_mpi())) {
  const Cluster here;
  for (const char* folder : {"0", "1"}) create_directory(here / folder);
  REQUIRE(mkfifo((here / "0/model.json").c_str(), 0600) == 0);
  const Outcome outcome = here.on(2, steady_training("run"), "cd $rank");
  CHECK(outcome.code == 1);
  CHECK_MENTIONS(outcome.err, "rank 1 (");
  CHECK_MENTIONS(outcome.err, "cannot read `model.json`");
}

TEST_CASE("mpi: ranks share `bench`, and leave other commands to the first" *
          doctest::skip(lacks_mpi())) {
  const Cluster here;
  const Json figures = here.ok_on(2, {"bench", "model.json", "--json", "--seconds", "0.01"}).json();
  CHECK(figures["ranks"].integer() == 2);
  // Batch norm both ways, the count of labels, and one bucket.
  CHECK(figures["collectives"].integer() == 4);
  CHECK_MENTIONS(here.on(2, {"bench", "model.json", "--cores", "4"}).err, "not of ranks");
  // Open MPI binds even a lone rank to one core.
  const Words large = {"bench", "model.json", "--json",     "--seconds",
                       "0.001", "--size",     "batch=65536"};
  CHECK(here.ok_on(1, large).json()["threads"] == here.ok(large).json()["threads"]);
  CHECK(here.ok_on(2, {"check", "model.json"}).out == here.ok({"check", "model.json"}).out);
}

TEST_CASE("mpi: a rank keeps its cores when OpenMP binds threads" * doctest::skip(lacks_mpi())) {
  const Cluster here;
  const Words large = {"bench", "model.json", "--json",     "--seconds",
                       "0.001", "--size",     "batch=65536"};
  const Json usual = here.ok(large).json()["threads"];
  for (const std::string setting : {"OMP_PROC_BIND=true", "OMP_PLACES=threads"}) {
    CAPTURE(setting);
    CHECK(here.on(1, large, "export " + setting).json()["threads"] == usual);
  }
}

TEST_CASE("mpi: a task that MPI takes for a world of its own is refused" *
          doctest::skip(lacks_mpi())) {
  const Cluster here;
  for (const char* task : {"PMI_ID=0", "PMI_ID=1", "PALS_RANKID=1"}) {
    const Outcome outcome =
        here.wait_for(here.start(training("run"), fmt::format("{} {}", mpi_settings, task)));
    CHECK(outcome.code == 1);
    CHECK_MENTIONS(outcome.err, "but MPI sees no other");
    CHECK(!exists(here / "run"));
  }
}

TEST_CASE("mpi: a C++ program runs unchanged" * doctest::skip(lacks_mpi())) {
  const Cluster here;
  const Outcome outcome = here.wait_for(here.launch(3, {paths::built("example_ranks"), "run"}));
  REQUIRE_MESSAGE(outcome.code == 0, outcome.err);
  REQUIRE(here.wait_for(here.start_command({paths::built("example_ranks"), "one"})).code == 0);
  CHECK(lines_of(outcome.out).size() == 1);
  CHECK(test::mismatch(here.weights("run"), here.weights("one"), 2e-5) == "");
}

TEST_CASE("mpi: several ranks that cannot join are refused, and a single task is one process") {
  const Cluster here;
  copy_file(std::filesystem::path(paths::program()), here / "bare");
  for (const std::filesystem::path& file : std::filesystem::directory_iterator(paths::built(""))) {
    if (file.filename().string().starts_with("libdagweft_lazy_"))
      create_symlink(file, here / file.filename().string());
  }
  const auto train_under = [&](const std::string& variables) {
    return here.wait_for(here.start_command({"./bare", "train", "model.json", "--out", "run"},
                                            "export " + variables));
  };
  for (const char* several : {"PMI_RANK=0 PMI_SIZE=2", "SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2",
                              "PMI_ID=0", "PMI_ID=1 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1",
                              "MV2_COMM_WORLD_RANK=0 MV2_COMM_WORLD_SIZE=2", "PALS_RANKID=1"}) {
    const Outcome outcome = train_under(several);
    CHECK(outcome.code == 1);
    CHECK_MENTIONS(outcome.err, "has no MPI support");
    CHECK(!exists(here / "run"));
  }
  for (const char* one : {"SLURM_PROCID=0 SLURM_NTASKS=8", "PMI_RANK=1 PMI_SIZE=2 DAGWEFT_MPI=0",
                          "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1 PMIX_RANK=0"}) {
    CHECK(train_under(one).code == 0);
    CHECK(remove_all(here / "run") > 0);
  }
}

}  // namespace
}  // namespace dagweft::fixtures
