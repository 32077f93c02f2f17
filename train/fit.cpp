#include <dagweft/train/fit.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include <dagweft/data/mapped_file.hpp>

namespace dagweft {
namespace {

using FitClock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds progress_interval(100);
/// Between checkpoints, looking for non-finite weights takes one part in this many of the time.
constexpr int inspection_ratio = 100;

/// Keeps only the state that training changes, which is enough to replay up to a bad step.
class MemoryCheckpoints : public Checkpoints {
 public:
  void save(const Trainer& trainer) override {
    kept_.clear();
    if (trainer.is_finished()) return;
    const ArraySource state = trainer.state();
    for (const ArrayEntry& entry : state.entries) {
      const bool is_weight = entry.name.find(':') == std::string::npos;
      if (!is_weight || trainer.changes(entry.name)) kept_[entry.name] = state.read(entry.name);
    }
  }

  void restore(Trainer& trainer) override {
    trainer.restore({.read = [&](const std::string& name) {
      return kept_.contains(name) ? kept_.at(name) : trainer.loaded().read(name);
    }});
  }

 private:
  Arrays kept_;
};

/// The ranks agree on every decision that depends on a clock, a signal or one rank's numbers, so
/// that they all take the same branches.
class Fitter {
 public:
  Fitter(Trainer& trainer, Checkpoints& checkpoints, const FitCallbacks& callbacks)
      : trainer_(trainer),
        ranks_(trainer.loaded().ranks()),
        checkpoints_(checkpoints),
        callbacks_(callbacks) {}

  FitResult run() {
    trainer_.follow_leader();
    point_out_unseen_rows();
    if (callbacks_.on_note && ranks_.leads()) {
      std::ranges::for_each(trainer_.remarks(), callbacks_.on_note);
    }
    save();
    const int64_t first_step = trainer_.step();
    const FitClock::time_point start = FitClock::now();
    while (!trainer_.is_finished() && !interrupted_) {
      // A finite loss does not prove finite weights: the update comes after it.
      if (!train_until_checkpoint() || !trainer_.state_is_finite()) fail_at_first_bad_step();
      save();
    }
    const std::chrono::duration<double> seconds = FitClock::now() - start;
    return {ending(), trainer_.step(), trainer_.records(), trainer_.best_epoch(),
            trainer_.step() > first_step
                ? static_cast<double>(trainer_.step() - first_step) / seconds.count()
                : 0};
  }

 private:
  void point_out_unseen_rows() const {
    const Timetable& timetable = trainer_.timetable();
    if (!callbacks_.on_note || !ranks_.leads()) return;
    if (timetable.batches() >= timetable.batches_per_epoch()) return;
    callbacks_.on_note(fmt::format(
        "`max_steps` ends training after {} of the {} rows; one pass over them takes {} steps",
        trainer_.plan().rows_before(timetable.batches()), timetable.rows(),
        timetable.steps_per_epoch()));
  }

  Ending ending() const {
    if (!trainer_.is_finished()) return Ending::interrupted;
    const bool early = trainer_.batches() < trainer_.timetable().batches();
    return early ? Ending::stopped_early : Ending::completed;
  }

  void save() {
    MappedFile::require_all_unchanged();
    trainer_.pool_metrics();
    if (ranks_.leads()) checkpoints_.save(trainer_);
    ranks_.meet();
    saved_batches_ = trainer_.batches();
  }

  void restore() {
    if (ranks_.leads()) checkpoints_.restore(trainer_);
    trainer_.follow_leader();
  }

  bool should_stop() {
    interrupted_ = interrupted_ || (callbacks_.should_stop && callbacks_.should_stop());
    return interrupted_;
  }

  /// False as soon as something is seen not to be finite.
  bool train_until_checkpoint() {
    const std::chrono::duration<double> interval(
        trainer_.loaded().settings()["checkpoint_seconds"].number());
    const FitClock::time_point start = FitClock::now();
    FitClock::time_point now = start;
    bool is_finite = true;
    for (bool is_due = false;; is_due = trainer_.is_finished() || now - start >= interval) {
      const bool pauses = !is_finite || is_due || should_stop();
      if (!pauses) report_before_moving(now);
      // The one agreement of a step. Nothing that can fail stands between it and the step.
      const auto [any_spoilt, any_stops, any_pauses] =
          ranks_.largest({is_finite ? 0.0 : 1.0, interrupted_ ? 1.0 : 0.0, pauses ? 1.0 : 0.0});
      interrupted_ = any_stops > 0;
      if (any_pauses > 0) return any_spoilt == 0;
      is_finite = trainer_.is_at_end_of_epoch() ? close_epoch() : trainer_.train_batch();
      now = FitClock::now();
    }
  }

  void report_before_moving(FitClock::time_point now) {
    if (now >= next_progress_ && callbacks_.on_progress) {
      callbacks_.on_progress(trainer_);
      next_progress_ = now + progress_interval;
    }
    if (trainer_.batches_in_epoch() == 0) log_debugged_nodes();
  }

  void log_debugged_nodes() {
    if (!callbacks_.on_debug || !ranks_.leads()) return;
    for (const std::string& line : trainer_.describe_debugged_nodes()) callbacks_.on_debug(line);
  }

  bool close_epoch() {
    if (const FitClock::time_point start = FitClock::now(); ranks_.any(start >= next_inspection_)) {
      if (!trainer_.state_is_finite()) return false;
      next_inspection_ = start + (FitClock::now() - start) * inspection_ratio;
    }
    try {
      const bool closed = trainer_.close_epoch([&] { return should_stop(); });
      if (closed && callbacks_.on_epoch) callbacks_.on_epoch(trainer_.last_record());
      return true;
    } catch (const NonFiniteError& error) {
      if (!trainer_.state_is_finite()) return false;
      save();
      Diagnostic fault = error.diagnostics()[0];
      fault.notes.push_back(fmt::format("in the validation data, after step {}", trainer_.step()));
      throw NonFiniteError(Diagnostics{std::move(fault)});
    }
  }

  /// Steps change the weights in place, but they repeat bit for bit. So the last good state is
  /// found by bisection from the checkpoint, which takes no longer than the first time through.
  [[noreturn]] void fail_at_first_bad_step() {
    int64_t bad_batches = trainer_.batches();
    restore();
    while (bad_batches - saved_batches_ > 1) {
      if (replay_to((saved_batches_ + bad_batches) / 2)) {
        save();
      } else {
        bad_batches = trainer_.batches();
        restore();
      }
    }
    if (trainer_.is_at_end_of_epoch()) trainer_.close_epoch();
    save();
    log_debugged_nodes();
    Diagnostic fault = trainer_.trace_next_batch();
    fault.notes.emplace_back("the weights are kept as they were before that step");
    fault.help =
        "try a lower `lr`, `clip_grad_norm` or standardized inputs, and check that each "
        "`log`, `sqrt`, `pow` and `div` gets only values that it is defined for";
    throw NonFiniteError(Diagnostics{std::move(fault)});
  }

  bool replay_to(int64_t batches) {
    while (trainer_.batches() < batches) {
      if (trainer_.is_at_end_of_epoch()) {
        if (!trainer_.state_is_finite()) return false;
        trainer_.close_epoch();
      }
      if (ranks_.any(!trainer_.train_batch())) return false;
    }
    return trainer_.state_is_finite();
  }

  Trainer& trainer_;
  Ranks& ranks_;
  Checkpoints& checkpoints_;
  const FitCallbacks& callbacks_;
  int64_t saved_batches_ = 0;
  bool interrupted_ = false;
  FitClock::time_point next_progress_;
  FitClock::time_point next_inspection_;
};

}  // namespace

FitResult fit(Trainer& trainer, Checkpoints& checkpoints, const FitCallbacks& callbacks) {
  return Fitter(trainer, checkpoints, callbacks).run();
}

FitResult fit_in_memory(Trainer& trainer, const FitCallbacks& callbacks) {
  MemoryCheckpoints checkpoints;
  return fit(trainer, checkpoints, callbacks);
}

}  // namespace dagweft
