#include <fmt/format.h>

#include <atomic>
#include <csignal>
#include <iostream>
#include <utility>

#include <dagweft/cli/common.hpp>
#include <dagweft/cli/launched.hpp>
#include <dagweft/cli/print.hpp>
#include <dagweft/cli/progress.hpp>
#include <dagweft/train/ranks/launch.hpp>

namespace dagweft::cli {
namespace {

std::atomic<int> received_signal = 0;

/// From the first step on. Until then there is nothing to save, and a signal ends the process.
void catch_stop_signals() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    const auto before = std::signal(number, [](int received) { received_signal = received; });
    // As under nohup, which asks for a run that outlives its terminal.
    if (number == SIGHUP && before == SIG_IGN) std::signal(number, SIG_IGN);
  }
  // A reader of the progress that goes away must not end the run.
  std::signal(SIGPIPE, SIG_IGN);
}

TrainingOptions training_from(const Arguments& arguments) {
  if (arguments.has("resume") && arguments.has("overwrite")) {
    throw UsageError("--resume and --overwrite exclude each other");
  }
  TrainingOptions training{.folder = arguments.text("out"),
                           .weights = arguments.text("weights"),
                           .fresh = arguments.all("fresh")};
  if (arguments.has("resume")) training.if_run_exists = IfRunExists::resume;
  if (arguments.has("overwrite")) training.if_run_exists = IfRunExists::overwrite;
  return training;
}

FitResult train_with_progress(const Arguments& arguments, const JobOptions& job) {
  const TrainingOptions training = training_from(arguments);
  ProgressDisplay display;
  bool has_started = false;
  FitCallbacks callbacks{.on_note = print_note, .should_stop = [] { return received_signal != 0; }};
  callbacks.on_progress = [&](const Trainer& trainer) {
    if (!std::exchange(has_started, true)) catch_stop_signals();
    display.show_progress(trainer);
  };
  callbacks.on_epoch = [&](const Object& record) { display.show_epoch(record); };
  callbacks.on_debug = [&](const std::string& line) {
    display.erase_bar();
    print_debug(line);
  };
  return train_run(model_from(arguments), training, job, callbacks);
}

void print_result(const FitResult& result, const std::string& folder) {
  const int64_t epochs = std::ssize(result.records);
  const int64_t kept = result.best_epoch > 0 ? result.best_epoch : epochs;
  std::cout << fmt::format("{} after epoch {} (step {}). `{}` has the weights of epoch {}:\n",
                           result.ending == Ending::stopped_early ? "Stopped early" : "Finished",
                           epochs, result.step, folder, kept);
  std::vector<Row> rows;
  for (const Member& figure : figures_of(result.records[kept - 1])) {
    rows.push_back({figure.key, figure_text(figure.value)});
  }
  print_table(rows, "<<");
}

int run_train(const Arguments& arguments) {
  FitResult result;
  run_on_ranks(arguments,
               [&](const JobOptions& job) { result = train_with_progress(arguments, job); });
  if (result.ending != Ending::interrupted) {
    print_result(result, arguments.text("out"));
    return 0;
  }
  print_note(
      fmt::format("stopped and saved after step {}; `--resume` goes on from there", result.step));
  // Ranks must end in order, or the launcher may cut off what rank 0 has to say.
  if (launched_ranks().size() > 1) return 1;
  // Ending by the signal tells a shell to stop its script too.
  std::signal(received_signal, SIG_DFL);
  std::raise(received_signal);
  return 1;
}

}  // namespace

Command train_command() {
  return {"train",
          "Train a model on its data, into a run's folder.",
          {model_option(),
           required_option("-o,--out", "RUN", "The folder to write."),
           {"--weights", "FILE", "Start from these weights: safetensors, or a run."},
           {"--fresh", "NODE", "Leave this node at its initial weights, as for a new head.",
            Option::Kind::texts},
           flag_option("--resume", "Go on from the run's checkpoint, or start if it has none."),
           flag_option("--overwrite", "Replace the run that the folder holds."),
           tune_option(),
           set_option(),
           threads_option()},
          run_train};
}

}  // namespace dagweft::cli
