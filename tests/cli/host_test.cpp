// The real program under the limits and the settings of its host.

#include <fmt/format.h>

#include <dagweft/support/cores.hpp>
#include <dagweft/tests/cli/workspace.hpp>

namespace dagweft::fixtures {
namespace {

TEST_CASE("host: OpenMP's settings change neither the threads nor the results") {
  const Workspace here;
  const auto threads_under = [&](const std::string& setup) {
    const Words bench = {"bench", "model.json", "--json",     "--seconds",
                         "0.001", "--size",     "batch=65536"};
    return here.wait_for(here.start(bench, setup)).json()["threads"].integer();
  };
  const int64_t usual = threads_under(":");
  here.ok(training("usual"));
  for (const std::string setting :
       {"OMP_PROC_BIND=true", "OMP_PLACES=threads", "OMP_MAX_ACTIVE_LEVELS=0 OMP_DYNAMIC=true"}) {
    CAPTURE(setting);
    // The sanitizers' builds load two OpenMP runtimes, and only oneDNN's knows what it has bound.
    if (!is_sanitized) CHECK(threads_under("export " + setting) == usual);
    CHECK(here.wait_for(here.start(training("run", {"--overwrite"}), "export " + setting)).code ==
          0);
    CHECK(here.results("run") == here.results("usual"));
  }
  CHECK(threads_under("export OMP_NUM_THREADS=3") == std::min(3, quota_cores()));
  // A machine whose hardware threads all belong to one core.
  CHECK(threads_under("export HWLOC_SYNTHETIC='core:1 pu:1024'") == 1);
}

TEST_CASE("host: under any `ulimit -v`, training is right or says that memory ran out" *
          doctest::skip(is_sanitized)) {
  constexpr int not_loaded = 127;
  const Workspace here;
  here.ok(training("usual"));
  int refused = 0;
  int trained = 0;
  for (int mebibytes = 160; mebibytes <= 520; mebibytes += refused < 8 ? 4 : 12) {
    const std::string run = fmt::format("run{}", mebibytes);
    const Outcome outcome =
        here.wait_for(here.start(training(run), fmt::format("ulimit -v {}", mebibytes << 10)));
    INFO(mebibytes, " MiB: ", outcome.err);
    if (outcome.code == not_loaded) continue;
    if (outcome.code == 0) {
      CHECK(here.results(run) == here.results("usual"));
      ++trained;
      continue;
    }
    CHECK(outcome.code == 1);
    CHECK_MENTIONS(outcome.err,
                   fmt::format("`ulimit -v` allows this process only {} MiB", mebibytes));
    CHECK(trained == 0);
    ++refused;
  }
  CHECK(refused > 0);
  CHECK(trained > 0);
}

}  // namespace
}  // namespace dagweft::fixtures
