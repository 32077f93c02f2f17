#include <dagweft/train/report/run_reporter.hpp>

#include <utility>

#include <dagweft/draw/views.hpp>
#include <dagweft/support/file.hpp>
#include <dagweft/train/report/assessment.hpp>

namespace dagweft {
namespace {

constexpr std::chrono::seconds least_refresh_interval(2);
/// Refreshing takes at most one part in this many of the time.
constexpr int refresh_ratio = 200;

/// A program that assesses packs its own copy of the weights. Beside the trainer's programs, that
/// would raise the peak memory of a large model.
bool has_room_to_assess(const LoadedModel& loaded) {
  constexpr int64_t most_weights = 1'000'000;
  int64_t weights = 0;
  for (const ArrayEntry& entry : loaded.weight_entries()) weights += product(entry.shape);
  return weights <= most_weights && loaded.settings()["memory_limit"].is_null();
}

}  // namespace

RunReporter::RunReporter(std::filesystem::path folder, LoadedModel& loaded, const Splits& splits,
                         Warn warn)
    : folder_(std::move(folder)),
      loaded_(loaded),
      splits_(splits),
      warn_(std::move(warn)),
      // If no thread can be started, the layout is done when it is first needed.
      picture_(std::async(report_picture, to_dot(model_diagram(loaded.network())))),
      next_refresh_(Clock::now() + least_refresh_interval) {}

RunReporter::~RunReporter() {
  if (has_finished_) return;
  // A run that fails goes back to its last good step, and so may lose epochs.
  events_.reset();
  attempt([&] { conclude(read_records(folder_), {.state = "failed"}); });
}

FitCallbacks RunReporter::watching(FitCallbacks callbacks) {
  callbacks.on_progress = [this, tell = std::move(callbacks.on_progress)](const Trainer& trainer) {
    if (tell) tell(trainer);
    attempt([&] { follow(trainer); });
  };
  callbacks.on_epoch = [this, tell = std::move(callbacks.on_epoch)](const Object& record) {
    if (tell) tell(record);
    if (events_) attempt([&] { events_->append(record); });
  };
  return callbacks;
}

void RunReporter::follow(const Trainer& trainer) {
  if (!std::exchange(has_started_, true)) {
    events_.emplace(folder_, trainer.records());
  }
  const Clock::time_point start = Clock::now();
  const size_t epochs = trainer.history().records().size();
  if (start < next_refresh_ || published_epochs_ == epochs ||
      picture_.wait_for(Clock::duration(0)) == std::future_status::timeout) {
    return;
  }
  published_epochs_ = epochs;
  attempt([&] {
    RunOutcome outcome{"training", trainer.best_epoch()};
    if (epochs > 0 && has_room_to_assess(loaded_)) {
      outcome.assessment = assess(loaded_, splits_, trainer.step());
    }
    publish(trainer.records(), std::move(outcome));
  });
  const Clock::duration rest = (Clock::now() - start) * refresh_ratio;
  next_refresh_ = start + std::max<Clock::duration>(rest, least_refresh_interval);
}

RunOutcome RunReporter::finish(const FitResult& result, const std::function<RunOutcome()>& judge) {
  has_finished_ = true;
  RunOutcome outcome = outcome_of(result);
  attempt([&] { outcome = judge(); });
  attempt([&] { conclude(result.records, outcome); });
  return outcome;
}

void RunReporter::conclude(Records records, RunOutcome outcome) {
  if (!events_) attempt([&] { events_.emplace(folder_, records); });
  publish(std::move(records), std::move(outcome));
}

void RunReporter::publish(Records records, RunOutcome outcome) {
  write_outcome(folder_, outcome);
  std::vector<ReportedRun> runs;
  runs.push_back({canonical(folder_).filename(),
                  describe_model(loaded_.document(), loaded_.network()), std::move(records),
                  std::move(outcome), picture_.get()});
  write_file(folder_ / run_files::report, report_page(runs));
}

void RunReporter::attempt(const std::function<void()>& work) {
  Diagnostic warning{.code = Code::run};
  try {
    return work();
  } catch (const Error& error) {
    warning = error.diagnostics()[0];
  } catch (const std::exception& error) {
    warning.message = error.what();
  }
  warning.severity = Severity::warning;
  warning.notes.emplace_back("only the run's report and its TensorBoard file are affected");
  if (warn_ && !std::exchange(has_warned_, true)) warn_({warning});
}

}  // namespace dagweft
