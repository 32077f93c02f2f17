#include <dagweft/train/sizing/predicted_step.hpp>

#include <chrono>

#include <dagweft/train/sizing/machine_model.hpp>
#include <dagweft/train/sizing/repeated_step.hpp>

namespace dagweft {
namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// The rehearsals of one plan.
class Rehearsals {
 public:
  Rehearsals(LoadedModel& loaded, bool inference) : step_(loaded, inference) {}

  /// Keeps at least one run. The other plan's turn has emptied the caches, so a step that is short
  /// enough to fit in them first runs once more.
  void take_turn(double seconds) {
    constexpr double long_step_seconds = 0.05;
    constexpr int most_runs = 16;
    const auto start = Clock::now();
    if (last_seconds_ < long_step_seconds) typical_ = step_.rehearse();
    for (int run = 0; run == 0 || (run < most_runs && seconds_since(start) < seconds); ++run) {
      const auto run_start = Clock::now();
      for (Rehearsal::Stage& stage : runs_.emplace_back(step_.rehearse()).stages)
        stage.touches = std::vector<Rehearsal::Touch>();
      last_seconds_ = seconds_since(run_start);
    }
  }

  /// Each time is its median over the runs, so that an interruption makes no share the slowest.
  const Rehearsal& typical() {
    for (size_t stage = 0; stage < typical_.stages.size(); ++stage) {
      std::vector<Rehearsal::Share>& shares = typical_.stages[stage].shares;
      for (size_t thread = 0; thread < shares.size(); ++thread) {
        const auto share = [&](const Rehearsal& run) { return run.stages[stage].shares[thread]; };
        shares[thread] = {
            median_of([&](const Rehearsal& run) { return share(run).seconds; }),
            median_of([&](const Rehearsal& run) { return share(run).serial_seconds; })};
      }
    }
    for (size_t kernel = 0; kernel < typical_.kernel_seconds.size(); ++kernel) {
      typical_.kernel_seconds[kernel] =
          median_of([&](const Rehearsal& run) { return run.kernel_seconds[kernel]; });
    }
    return typical_;
  }

  ProgramReport report() { return step_.report(); }

 private:
  template <class Figure>
  double median_of(Figure figure) const {
    std::vector<double> values;
    values.reserve(runs_.size());
    for (const Rehearsal& run : runs_) values.push_back(figure(run));
    return median(std::move(values));
  }

  RepeatedStep step_;
  Rehearsal typical_;
  double last_seconds_ = 0;
  std::vector<Rehearsal> runs_;  ///< Without their touches, which are the same in all.
};

}  // namespace

PredictedStep predict_step(LoadedModel& alone, LoadedModel& shared, int cores,
                           const BenchmarkOptions& options) {
  constexpr int least_turns = 3;
  constexpr int most_turns = 16;
  Rehearsals one(alone, options.inference);
  Rehearsals many(shared, options.inference);
  // The two plans take turns, so that a drift in the machine's speed affects both alike.
  const auto start = Clock::now();
  for (int turn = 0;
       turn < least_turns || (turn < most_turns && seconds_since(start) < options.seconds);
       ++turn) {
    // The slowest of many shares needs more runs to settle than a sum does.
    if (cores > 1) one.take_turn(options.seconds / 32);
    many.take_turn(options.seconds / 8);
  }

  const Rehearsal& typical = many.typical();
  PredictedStep result{MachineModel{cores}.predict(typical.stages), many.report()};
  CorePrediction& prediction = result.prediction;
  prediction.one_core_seconds = cores == 1
                                    ? prediction.step.total()
                                    : MachineModel{1}.predict(one.typical().stages).step.total();
  prediction.arena_bytes = result.report.arena_bytes;
  std::vector<KernelReport>& kernels = result.report.kernels;
  for (size_t kernel = 0; kernel < kernels.size(); ++kernel)
    kernels[kernel].seconds = typical.kernel_seconds[kernel] / cores;
  const int last_batch_stages = kernels.empty() ? 0 : kernels.back().stage + 1;
  prediction.stages.erase(prediction.stages.begin(), prediction.stages.end() - last_batch_stages);
  return result;
}

}  // namespace dagweft
