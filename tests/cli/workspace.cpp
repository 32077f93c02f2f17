#include <dagweft/tests/cli/workspace.hpp>

#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>

#include <sstream>
#include <thread>

#include <dagweft/support/random.hpp>
#include <dagweft/tests/paths.hpp>

namespace dagweft::fixtures {
namespace {

constexpr std::string_view pet_model = R"({
  "version": 1,
  "inputs": {"x": {"shape": ["batch", 2]}, "label": {"shape": ["batch"], "dtype": "int32"}},
  "nodes": [
    {"name": "hidden", "op": "linear", "out_features": 32},
    {"name": "norm", "op": "batch_norm"},
    {"op": "relu"},
    {"op": "dropout", "p": 0.1},
    {"name": "logits", "op": "linear", "out_features": 2},
    {"name": "loss", "op": "cross_entropy", "inputs": ["logits", "label"]}
  ],
  "outputs": ["logits"],
  "train": {"loss": "loss", "optimizer": {"type": "adam", "lr": 0.01}, "epochs": 6,
            "batch_size": 16, "schedule": {"type": "exponential", "gamma": 0.99}},
  "data": {"train": "pets.csv", "validation": 0.25,
           "inputs": {"x": {"columns": ["height", "mass"], "standardize": true},
                      "label": {"column": "size"}}}
})";

std::string pet_table() {
  std::string table = "name,height,mass,size\n";
  for (uint32_t row = 0; row < 120; ++row) {
    const bool big = row % 2 == 0;
    table +=
        fmt::format("pet {},{:.1f},{:.0f},{}\n", row, (big ? 50 : 20) + 20 * random_uniform(1, row),
                    (big ? 20000 : 3000) + 9000 * random_uniform(2, row), big ? "big" : "small");
  }
  return table;
}

std::vector<char*> pointers_to(Words& words) {
  std::vector<char*> pointers(words.size() + 1);
  for (size_t index = 0; index < words.size(); ++index) pointers[index] = words[index].data();
  return pointers;
}

}  // namespace

Workspace::Workspace() {
  write("model.json", pet_model);
  write("pets.csv", pet_table());
}

pid_t Workspace::start(const Words& arguments, const std::string& setup) const {
  Words command = arguments;
  command.insert(command.begin(), paths::program());
  return start_command(command, setup);
}

pid_t Workspace::start_command(const Words& command, const std::string& setup) const {
  Words environment;
  for (const char* name : {"ONEDNN_MAX_CPU_ISA", "ASAN_OPTIONS", "TSAN_OPTIONS", "UBSAN_OPTIONS"}) {
    if (const char* value = std::getenv(name))
      environment.push_back(fmt::format("{}={}", name, value));
  }
  Words words = {"/bin/sh", "-c", R"(cd "$0" && )" + setup + R"( && exec "$@" >.$$.out 2>.$$.err)",
                 *this / "."};
  words.insert(words.end(), command.begin(), command.end());
  pid_t process = 0;
  REQUIRE(posix_spawn(&process, words[0].c_str(), nullptr, nullptr, pointers_to(words).data(),
                      pointers_to(environment).data()) == 0);
  return process;
}

Outcome Workspace::wait_for(pid_t process) const {
  int status = 0;
  REQUIRE(waitpid(process, &status, 0) == process);
  const auto printed = [&](const char* stream) {
    const std::string name = fmt::format(".{}.{}", process, stream);
    return exists(*this / name) ? read(name) : "";
  };
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), printed("out"),
          printed("err")};
}

void Workspace::wait_for_an_epoch(const std::string& run) const {
  const auto metrics = *this / run / "metrics.jsonl";
  for (int tries = 0; !exists(metrics) || file_size(metrics) == 0; ++tries) {
    if (tries == 30'000) return;  // The caller still has to end the process.
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

Outcome Workspace::ok(const Words& arguments) const {
  Outcome outcome = run(arguments);
  REQUIRE_MESSAGE(outcome.code == 0, outcome.err);
  return outcome;
}

std::string Workspace::refusal(const Words& arguments, int code) const {
  const Outcome outcome = run(arguments);
  CHECK_MESSAGE(outcome.code == code, outcome.err);
  CHECK(outcome.out.empty());
  const bool is_reported = outcome.err.find("error: ") != std::string::npos;
  CHECK_MESSAGE(is_reported == (outcome.err.find("= code: ") != std::string::npos), outcome.err);
  return outcome.err;
}

std::string Workspace::results(const std::string& run) const {
  return read(run + "/metrics.jsonl") +
         std::to_string(std::hash<std::string>()(read(run + "/weights.safetensors")));
}

Words training(const std::string& run, const Words& more) {
  Words words = {"train", "model.json", "--out", run, "--threads", "2"};
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

Words lines_of(const std::string& text) {
  std::istringstream stream(text);
  Words lines;
  for (std::string one; std::getline(stream, one);) lines.push_back(one);
  return lines;
}

}  // namespace dagweft::fixtures
