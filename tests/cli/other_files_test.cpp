// Care with files that are not dagweft's own, and with the terminal.

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include <dagweft/api/jobs/train.hpp>
#include <dagweft/dagweft.hpp>
#include <dagweft/support/descriptor.hpp>
#include <dagweft/support/terminal_text.hpp>
#include <dagweft/tests/cli/workspace.hpp>
#include <dagweft/tests/npy.hpp>
#include <dagweft/tests/paths.hpp>

namespace {
int flock_fault = 0;
}  // namespace

/// Takes the C library's place in this program, to play a file system without locks.
extern "C" int flock(int descriptor, int operation) noexcept {
  if (flock_fault == 0) return static_cast<int>(syscall(SYS_flock, descriptor, operation));
  errno = flock_fault;
  return -1;
}

namespace dagweft::fixtures {
namespace {

Words predicting(const std::string& file) {
  return {"predict", "run", "--data", "new.csv", "-o", file};
}

struct TrainedRun : Workspace {
  TrainedRun() {
    ok(training("run"));
    write("new.csv", "height,mass\n60,25000\n");
    write_arrays(*this / "feed.safetensors", source_of(Arrays{{"x", Array({1, 2})}}));
  }

  void check_kept(const std::string& file, const Words& command) const {
    INFO(file);
    const std::string before = read(file);
    CHECK_MENTIONS(refusal(command), "would be lost");
    CHECK(read(file) == before);
  }

  /// Through a shell, with the words of `redirection` after it.
  Outcome redirected(const Words& arguments, const std::string& redirection) const {
    Words command = {"/bin/sh", "-c", R"(exec "$0" "$@" )" + redirection, paths::program()};
    command.insert(command.end(), arguments.begin(), arguments.end());
    return wait_for(start_command(command));
  }
};

TEST_CASE("files: another tool's run.json does not make its folder a run") {
  const Workspace here;
  create_directory(here / "theirs");
  for (const char* facts : {R"({"version": 1, "id": 7})", "[]", "not JSON"}) {
    here.write("theirs/run.json", facts);
    here.write("theirs/model.json", "mine");
    for (const char* flag : {"--resume", "--overwrite"})
      CHECK_MENTIONS(here.refusal(training("theirs", {flag})), "is not a run");
    CHECK(here.read("theirs/run.json") == facts);
    CHECK(std::distance(std::filesystem::directory_iterator(here / "theirs"), {}) == 2);
  }
}

TEST_CASE("files: a run that is renamed goes on in its own folder") {
  const Workspace here;
  const pid_t old = here.start(training("run", {"--set", "train.epochs=100000"}));
  here.wait_for_an_epoch("run");
  rename(here / "run", here / "moved");
  const Outcome second = here.run(training("run"));
  const std::string results = here.results("run");
  kill(old, SIGTERM);
  const Outcome first = here.wait_for(old);
  CHECK(second.code == 0);
  CHECK(first.code == 128 + SIGTERM);
  CHECK_MENTIONS(first.err, "has been moved to `moved`");
  CHECK(here.results("run") == results);
  CHECK(lines_of(here.read("run/metrics.jsonl")).size() == 6);
  CHECK_MENTIONS(here.read("moved/outcome.json"), "interrupted");
  here.ok({"eval", "moved"});
}

TEST_CASE_FIXTURE(TrainedRun, "files: no output replaces an input of its command or its run") {
  write("first.safetensors", read("run/weights.safetensors"));
  for (const char* file : {"feed.safetensors", "first.safetensors", "model.json", "pets.csv"}) {
    check_kept(file, {"run", "model.json", "--feed", "feed.safetensors", "--weights",
                      "first.safetensors", "-o", file});
  }
  ok(training("run", {"--overwrite", "--weights", "first.safetensors"}));
  create_symlink(*this / "pets.csv", *this / "link.csv");
  for (const char* file : {"pets.csv", "link.csv", "new.csv", "model.json", "first.safetensors"})
    check_kept(file, predicting(file));

  for (const char* link : {"link.svg", "link.html", "link.onnx"})
    create_symlink(*this / "pets.csv", *this / link);
  check_kept("pets.csv", {"draw", "model.json", "-o", "link.svg"});
  check_kept("pets.csv", {"report", "run", "-o", "link.html"});
  check_kept("pets.csv", {"export", "run", "-o", "link.onnx"});
  check_kept("pets.csv", {"init", "pets.csv", "--target", "size", "-o", "pets.csv", "--overwrite"});

  ok({"export", "run", "-o", "source.onnx"});
  ok({"import", "source.onnx", "--out", "imported"});
  check_kept("source.onnx", {"export", "imported", "-o", "source.onnx"});
  ok({"export", "run", "-o", "source.onnx"});

  create_directories(*this / "pictures/cat");
  write("pictures/cat/1.png", "a cat");
  check_kept("pictures/cat/1.png",
             {"draw", "model.json", "--set", "data.train=pictures", "-o", "pictures/cat/1.png"});
}

TEST_CASE_FIXTURE(TrainedRun, "files: the C++ API takes the same care") {
  const Model model = Model::load(*this / "run");
  const doctest::Contains lost("would be lost");
  CHECK_THROWS_WITH(model.save_definition(*this / "pets.csv"), lost);
  CHECK_THROWS_WITH(model.save_definition(*this / "run/run.json"), lost);
  CHECK_THROWS_WITH(model.export_onnx(*this / "run/weights.safetensors"), lost);
  CHECK_THROWS_WITH(model.export_onnx(*this / "model.png"), doctest::Contains("`.onnx`"));
  Model::load(*this / "model.json").save_definition(*this / "model.json");
  ok({"eval", "run"});
}

TEST_CASE_FIXTURE(TrainedRun, "files: a report that was not named replaces only another report") {
  write("report.html", "<p>My thesis</p>");
  check_kept("report.html", {"report", "run"});
  ok({"report", "run", "-o", "report.html"});
  ok({"report", "run"});
}

TEST_CASE_FIXTURE(TrainedRun, "files: an ending never promises another format") {
  for (const char* file : {"p.png", "p.XLSX", "p.parquet", "p.json", "p.tsv", "p.csv.gz"}) {
    CHECK_MENTIONS(refusal(predicting(file)), "give it the ending `.csv`");
    CHECK(!exists(*this / file));
  }
  for (const char* file : {"p.CSV", "p.txt", "p", "p.2024"}) ok(predicting(file));
  CHECK_MENTIONS(refusal({"run", "run", "--feed", "feed.safetensors", "-o", "out.npy"}),
                 "`.safetensors`");
  CHECK_MENTIONS(refusal({"init", "pets.csv", "--target", "size", "-o", "m.yaml"}), "`.json`");
  refusal({"draw", "run", "-o", "model.svg.gz"}, 2);
  refusal({"report", "run", "-o", "report.html.gz"}, 2);
}

TEST_CASE_FIXTURE(TrainedRun, "files: a stream is written where it stands") {
  const std::string table = ok({"predict", "run", "--data", "new.csv"}).out;
  write("all.csv", "earlier\n");
  CHECK(redirected(predicting("/dev/stdout"), ">> all.csv").code == 0);
  CHECK(redirected(predicting("/dev/fd/5"), "5>> all.csv").code == 0);
  CHECK(read("all.csv") == "earlier\n" + table + table);
  CHECK(redirected(predicting("/dev/stdout"), ">> new.csv").code == 1);
}

TEST_CASE_FIXTURE(TrainedRun, "files: a full disk is an error that leaves nothing behind") {
  ok(training("run", {"--overwrite", "--set", "nodes.hidden.out_features=4096"}));
  create_directory(*this / "out");
  for (const Words& command : {Words{"export", "run", "-o", "out/model.onnx"},
                               Words{"report", "run", "-o", "out/report.html"},
                               Words{"predict", "run", "--data", "pets.csv", "-o", "out/p.csv"}}) {
    // LLVM's OpenMP writes a file of 1 KiB named after the process. A lower limit would leave it
    // empty, and crash the next process that gets the same number.
    const Outcome outcome = wait_for(start(command, "ulimit -f 2"));
    CHECK(outcome.code == 1);
    CHECK_MENTIONS(outcome.err, "File too large");
    CHECK(is_empty(*this / "out"));
  }
}

TEST_CASE("files: an array that is saved over in training is an error, and spoils no checkpoint") {
  const Workspace here;
  const auto save = [&](const std::string& name, const Array& array) {
    std::ofstream out(here / name, std::ios::binary);
    write_npy(out, array);
  };
  const Arrays rows = classifier_rows(2000);
  const auto save_all = [&] {
    for (const auto& [name, array] : rows) save(name + ".npy", array);
  };
  save_all();
  here.write("model.json", classifier);
  const auto train = [](const std::string& run, int epochs) {
    return training(
        run, {"--resume", "--set", R"(data.train={"x": "x.npy", "label": "label.npy"})", "--set",
              "train.checkpoint_seconds=0.002", "--set", "train.epochs=" + std::to_string(epochs)});
  };
  std::function<void()> change;
  SUBCASE("by a shorter one") {
    change = [&] { save("x.npy", Array({1, 4})); };
  }
  SUBCASE("in place") {
    change = [&] { std::fstream(here / "x.npy").seekp(1000) << std::string(20000, '\0'); };
  }
  const pid_t process = here.start(train("run", 100000));
  here.wait_for_an_epoch("run");
  change();
  const Outcome outcome = here.wait_for(process);
  CHECK(outcome.code == 1);
  CHECK_MENTIONS(outcome.err, "x.npy` was changed while it was in use");

  save_all();
  const auto epochs = static_cast<int>(lines_of(here.read("run/metrics.jsonl")).size()) + 2;
  for (const char* run : {"run", "whole"}) here.ok(train(run, epochs));
  CHECK(here.results("run") == here.results("whole"));
}

TEST_CASE("files: a table that has been read may be changed in training") {
  const Workspace here;
  const auto empty_it = [&](const Object&) { resize_file(here / "pets.csv", 0); };
  const TrainResult result =
      train_run({here / "model.json"}, {.folder = here / "run", .on_epoch = empty_it}, {});
  CHECK(result.epochs == 6);
}

TEST_CASE("files: a run can be written on a file system without locks") {
  for (const int fault : {ENOSYS, ENOLCK, EOPNOTSUPP}) {
    const Workspace here;
    std::string warnings;
    const JobOptions job{
        .listener = {.on_warning = [&](const Diagnostics& found) { warnings += render(found); }}};
    flock_fault = fault;
    CHECK_NOTHROW(train_run({here / "model.json"}, {here / "run"}, job));
    flock_fault = 0;
    CHECK_MENTIONS(warnings, "has no locks");
    here.ok({"eval", "run"});
  }
}

TEST_CASE("terminal: controls are replaced, and other characters stay") {
  CHECK(printable("a\x1b[2J\r\u009b1m\x9b\n") == "a\uFFFD[2J\uFFFD\uFFFD1m\uFFFD\n");
  CHECK(printable("Û € 猫 😀") == "Û € 猫 😀");
  CHECK(printable("\xe2\x1b") == "\xe2\uFFFD");
}

TEST_CASE_FIXTURE(TrainedRun, "terminal: escape codes in a class reach a file, but no terminal") {
  write("pets.csv", "height,mass,size\n1,2,a\x1b[31m\n2,3,b\n3,4,a\x1b[31m\n4,5,b\n");
  ok(training("run", {"--overwrite", "--set", "data.validation=0"}));
  const Words predict = {"predict", "run", "--data", "new.csv"};
  CHECK_MENTIONS(ok(predict).out, "probability.a\x1b[31m");

  const Descriptor screen(posix_openpt(O_RDWR | O_NOCTTY));
  REQUIRE(unlockpt(screen.number()) == 0);
  const std::string terminal = ptsname(screen.number());
  for (const Words& command : {predict, predicting("/dev/stdout"), predicting(terminal),
                               Words{"eval", "run", "--data", "pets.csv"}}) {
    REQUIRE(redirected(command, "> " + terminal).code == 0);
    std::string shown;
    for (char byte = 0; ::read(screen.number(), &byte, 1) == 1;) shown += byte;
    CHECK_MENTIONS(shown, "a\uFFFD[31m");
    CHECK(shown.find('\x1b') == std::string::npos);
  }
}

}  // namespace
}  // namespace dagweft::fixtures
