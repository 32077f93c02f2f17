#pragma once

#include <chrono>

#include <dagweft/api/jobs/train.hpp>

namespace dagweft::cli {

/// Shows training on standard error: a line an epoch, and between them a bar on a terminal, or
/// elsewhere a plain line now and then.
class ProgressDisplay {
 public:
  ProgressDisplay();
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;
  ~ProgressDisplay() { erase_bar(); }

  void show_progress(const TrainingProgress& progress);
  void show_epoch(const Object& record);
  /// Call it before printing anything else.
  void erase_bar();

 private:
  using Clock = std::chrono::steady_clock;

  std::string status(const TrainingProgress& progress) const;
  void draw_bar(double share, const std::string& label, const std::string& status);

  bool on_terminal_;
  bool in_colour_;
  int64_t epochs_ = 0;  ///< 0 until training starts.
  std::string part_;    ///< Of a run with folds or a refit.
  int64_t first_batch_ = 0;
  size_t bar_width_ = 0;
  Clock::time_point start_;
  Clock::time_point epoch_start_;
  Clock::time_point last_line_;
};

}  // namespace dagweft::cli
