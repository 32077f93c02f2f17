#include <dagweft/cli/signals.hpp>

#include <atomic>
#include <csignal>
#include <utility>

#include <dagweft/api/jobs/launch.hpp>

namespace dagweft::cli {
namespace {

std::atomic<int> received_signal = 0;

}  // namespace

void catch_stop_signals() {
  static bool are_caught = false;
  if (std::exchange(are_caught, true)) return;
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    const auto before = std::signal(number, [](int received) { received_signal = received; });
    // Under nohup the signal is ignored, and the run should outlive its terminal.
    if (number == SIGHUP && before == SIG_IGN) std::signal(number, SIG_IGN);
  }
  // A reader of the progress that goes away must not end the run.
  std::signal(SIGPIPE, SIG_IGN);
}

bool has_stop_signal() { return received_signal != 0; }

int end_as_signalled() {
  // Ranks must end in order, or the launcher may cut off what rank 0 has to say.
  if (join_ranks() > 1) return 1;
  // Ending by the signal tells a shell to stop its script too.
  std::signal(received_signal, SIG_DFL);
  std::raise(received_signal);
  return 1;
}

}  // namespace dagweft::cli
