#include <fmt/format.h>

#include <iostream>

#include <dagweft/api/jobs/train.hpp>
#include <dagweft/cli/common.hpp>
#include <dagweft/cli/launched.hpp>
#include <dagweft/cli/print.hpp>
#include <dagweft/cli/progress.hpp>
#include <dagweft/cli/signals.hpp>

namespace dagweft::cli {
namespace {

TrainRequest request_from(const Arguments& arguments) {
  if (arguments.has("resume") && arguments.has("overwrite")) {
    throw UsageError("--resume and --overwrite exclude each other");
  }
  return {.folder = arguments.text("out"),
          .resume = arguments.has("resume"),
          .overwrite = arguments.has("overwrite"),
          .tune = arguments.has("tune"),
          .weights = arguments.text("weights"),
          .fresh = arguments.all("fresh"),
          .should_stop = has_stop_signal};
}

TrainResult train_with_progress(const Arguments& arguments) {
  TrainRequest request = request_from(arguments);
  ProgressDisplay display;
  request.on_progress = [&](const TrainingProgress& progress) {
    catch_stop_signals();
    display.show_progress(progress);
  };
  request.on_epoch = [&](const Object& record) { display.show_epoch(record); };
  JobOptions job = job_from(arguments);
  job.listener.on_note = [&](const std::string& line) {
    display.erase_bar();
    print_note(line);
  };
  request.on_debug = [&](const std::string& line) {
    display.erase_bar();
    print_debug(line);
  };
  ModelSource source = model_from(arguments);
  if (arguments.has("folds"))
    source.overrides.push_back(fmt::format("train.folds={}", arguments.count("folds", 1)));
  return train_run(source, request, job);
}

std::string ending_of(const TrainResult& result, const std::string& folder) {
  const int64_t kept = result.kept_record["epoch"].integer();
  if (result.is_refit) {
    return fmt::format(
        "Finished. `{}` has a model that was trained again with the validation rows, "
        "to epoch {}.\nBefore that, {} had:",
        folder, kept,
        result.folds > 0 ? fmt::format("the {} folds on average", result.folds)
                         : "the model without them");
  }
  if (result.folds > 0) {
    return fmt::format(
        "Finished {} folds. `{}` predicts with the mean of their models, which on "
        "average kept epoch {} and had:",
        result.folds, folder, kept);
  }
  return fmt::format("{} after epoch {} (step {}). `{}` has the weights of epoch {}:",
                     result.stopped_early ? "Stopped early" : "Finished", result.epochs,
                     result.step, folder, kept);
}

void print_result(const TrainResult& result, const std::string& folder) {
  std::cout << ending_of(result, folder) << '\n';
  std::vector<Row> rows;
  for (const Member& figure : figures_of(result.kept_record)) {
    rows.push_back({figure.key, figure_text(figure.value)});
  }
  print_table(rows, "<<");
}

int run_train(const Arguments& arguments) {
  TrainResult result;
  run_shared([&] { result = train_with_progress(arguments); });
  if (!result.was_interrupted) {
    print_result(result, arguments.text("out"));
    return 0;
  }
  print_note(
      fmt::format("stopped and saved after step {}; `--resume` goes on from there", result.step));
  return end_as_signalled();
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
           {"--folds", "K", "Cross-validate, and predict with the mean of the K models.",
            Option::Kind::count},
           flag_option("--resume", "Go on from the run's checkpoint, or start if it has none."),
           flag_option("--overwrite", "Replace the run that the folder holds."),
           tune_option(),
           set_option(),
           threads_option()},
          run_train};
}

}  // namespace dagweft::cli
