#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iostream>

#include <dagweft/api/jobs/sweep.hpp>
#include <dagweft/cli/common.hpp>
#include <dagweft/cli/launched.hpp>
#include <dagweft/cli/print.hpp>
#include <dagweft/cli/progress.hpp>
#include <dagweft/cli/signals.hpp>

namespace dagweft::cli {
namespace {

std::string quoted_for_shell(const std::string& word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) ||
           std::string_view("=.,:/_+-").find(letter) != std::string_view::npos;
  };
  if (std::ranges::all_of(word, is_plain)) return word;
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? R"('\'')" : std::string(1, letter);
  return quoted + "'";
}

std::string trial_line(const Trial& trial, const std::string& metric,
                       const std::vector<std::string>& assignments) {
  const std::string start = fmt::format(
      "{}  {}", trial.name,
      assignments.empty() ? "as written" : fmt::format("{}", fmt::join(assignments, " ")));
  if (!trial.score) return fmt::format("{}  failed: {}\n", start, trial.failure);
  return fmt::format("{}  {} {}{}\n", start, metric, figure_text(*trial.score),
                     trial.state == Trial::State::stopped
                         ? fmt::format(", stopped after epoch {}", trial.epochs)
                         : "");
}

SweepResult sweep_with_progress(const Arguments& arguments) {
  if (arguments.has("resume") && arguments.has("overwrite"))
    throw UsageError("--resume and --overwrite exclude each other");
  ProgressDisplay display;
  SweepRequest request{.folder = arguments.text("out"),
                       .vary = arguments.all("vary"),
                       .trials = arguments.count("trials", 0),
                       .seed = static_cast<uint64_t>(arguments.count("seed", 0)),
                       .metric = arguments.text("metric"),
                       .prunes = !arguments.has("no-prune"),
                       .resume = arguments.has("resume"),
                       .overwrite = arguments.has("overwrite"),
                       .should_stop = has_stop_signal};
  request.on_progress = [&](const TrainingProgress& progress) {
    catch_stop_signals();
    display.show_progress(progress);
  };
  request.on_trial = [&](const auto&... ended) {
    display.erase_bar();
    std::cerr << trial_line(ended...);
  };
  return sweep_model(model_from(arguments), request, job_from(arguments));
}

void print_trials(const SweepResult& result) {
  std::vector<Row> rows = {{}, {"trial", result.metric, "epochs", "state"}};
  rows[1].insert(rows[1].end(), result.paths.begin(), result.paths.end());
  for (const Trial& trial : result.trials) {
    Row& row = rows.emplace_back(Row{trial.name, trial.score ? figure_text(*trial.score) : "",
                                     trial.score ? with_commas(trial.epochs) : "",
                                     std::string(to_string(trial.state))});
    row.insert(row.end(), trial.values.begin(), trial.values.end());
    row.resize(rows[1].size(), "as written");
  }
  print_table(rows, "<>><" + std::string(result.paths.size(), '<'));
}

void print_best(const SweepResult& result) {
  std::string flags;
  for (const std::string& assignment : result.best_assignments)
    flags += " --set " + quoted_for_shell(assignment);
  std::cout << fmt::format("\n`{}` is the run of {}{}\n", result.best.string(),
                           result.trials[0].name,
                           flags.empty() ? ", the model as written." : ":\n " + flags);
  std::cout << fmt::format(
      "Being chosen on the validation rows flatters its {}. For a fair figure, {}.\n",
      result.metric,
      result.has_test_split ? "`eval` it on its test split" : "`eval` it on new data");
  std::cout << fmt::format("`{}` compares the trials.\n", result.page.string());
}

int run_sweep(const Arguments& arguments) {
  SweepResult result;
  run_shared([&] { result = sweep_with_progress(arguments); });
  if (result.was_interrupted) {
    print_note("stopped and saved; `--resume` goes on from there");
    return end_as_signalled();
  }
  print_trials(result);
  print_best(result);
  return 0;
}

}  // namespace

Command sweep_command() {
  return {"sweep",
          "Train a model under several settings, and keep the best as a run.",
          {model_option(),
           required_option("-o,--out", "FOLDER", "The folder to write; FOLDER/best is a run."),
           {"--vary", "PATH=VALUES", "Values to try: A,B,C, or LOW:HIGH, or log:LOW:HIGH.",
            Option::Kind::assignments, true},
           {"--trials", "N", "How many to train; by default a whole grid of up to 64, or else 20.",
            Option::Kind::count},
           {"--metric", "NAME", "The validation figure to compare; by default the monitored one."},
           {"--seed", "N", "Chooses the values that are tried.", Option::Kind::level},
           flag_option("--no-prune", "Train every trial to its end."),
           flag_option("--resume", "Go on with the folder's sweep, or start if it has none."),
           flag_option("--overwrite", "Replace the sweep that the folder holds."),
           set_option(),
           threads_option()},
          run_sweep};
}

}  // namespace dagweft::cli
