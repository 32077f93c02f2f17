#pragma once

#include <chrono>
#include <future>

#include <dagweft/train/report/report.hpp>
#include <dagweft/train/report/tensorboard.hpp>
#include <dagweft/train/run/run_folder.hpp>

namespace dagweft {

/// Keeps the report and the TensorBoard file of a run up to date while it trains. A failure to
/// write them is only a warning, so that it does not end the training. It refers to the model and
/// the splits.
class RunReporter {
 public:
  RunReporter(std::filesystem::path folder, LoadedModel& loaded, const Splits& splits, Warn warn);
  RunReporter(const RunReporter&) = delete;
  RunReporter& operator=(const RunReporter&) = delete;
  /// Without `finish`, it reports that the run failed.
  ~RunReporter();

  /// The callbacks, with the reporter's own added.
  FitCallbacks watching(FitCallbacks callbacks);
  /// The model must have the weights that the run kept, for `judge` to work out the outcome with.
  /// Returns what it reported.
  RunOutcome finish(const FitResult& result, const std::function<RunOutcome()>& judge);

 private:
  using Clock = std::chrono::steady_clock;

  void follow(const Trainer& trainer);
  void conclude(Records records, RunOutcome outcome);
  void publish(Records records, RunOutcome outcome);
  void attempt(const std::function<void()>& work);

  std::filesystem::path folder_;
  LoadedModel& loaded_;
  const Splits& splits_;
  Warn warn_;
  std::shared_future<std::string> picture_;  ///< Laid out once, beside the training.
  std::optional<EventLog> events_;
  Clock::time_point next_refresh_;
  std::optional<size_t> published_epochs_;
  bool has_started_ = false;
  bool has_finished_ = false;
  bool has_warned_ = false;
};

}  // namespace dagweft
