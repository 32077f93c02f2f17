#pragma once

#include <dagweft/runtime/batching/batch_plan.hpp>
#include <dagweft/runtime/program_cache.hpp>
#include <dagweft/train/metrics/meter.hpp>
#include <dagweft/train/metrics/observation.hpp>

namespace dagweft {

/// Asked between batches whether to give up.
using ShouldStop = std::function<bool()>;

/// Measures a model on datasets, in inference mode.
class Evaluator {
 public:
  /// With `averaged`, it reads each weight's average where a trainer keeps one. `ranks` share each
  /// batch; they are the model's, or this one alone.
  explicit Evaluator(LoadedModel& loaded, Detail detail = Detail::full, bool averaged = false,
                     Ranks& ranks = Ranks::alone(), NodePaths fed = {});

  /// `loss` and the metrics; empty if it was stopped. Throws a NonFiniteError for such a loss.
  Object evaluate(const Dataset& data, const ShouldStop& should_stop = {}, const Notify& note = {});
  /// The level of the intervals that it measures from now on, as in `MeterOptions`.
  void set_interval(std::optional<double> level);

 private:
  friend Object evaluate_together(std::span<const ModelOnData> parts,
                                  std::optional<double> interval, const Notify& note);

  /// False if it was stopped.
  bool measure(const Dataset& data, const ShouldStop& should_stop, const Notify& note);
  void adopt_sizes(const Dataset& data);
  Graph graph(const Batch& batch);
  void add(Program& program, const Batch& batch);

  LoadedModel& loaded_;
  Ranks& ranks_;
  // What the meter is for.
  DimensionSizes sizes_;
  MeterOptions options_;
  std::optional<Meter> meter_;
  bool averaged_;
  NodePaths fed_;  ///< The nodes whose results come with the data.
  ProgramCache programs_;
};

/// The figures of all the parts' rows, as if they were one dataset.
Object evaluate_together(std::span<const ModelOnData> parts, std::optional<double> interval = {},
                         const Notify& note = {});

}  // namespace dagweft
