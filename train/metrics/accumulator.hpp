#pragma once

#include <dagweft/backend/backend.hpp>
#include <dagweft/ir/expr.hpp>
#include <dagweft/runtime/batching/length_masks.hpp>
#include <dagweft/runtime/calibration/calibration.hpp>
#include <dagweft/runtime/units/units.hpp>

namespace dagweft {

using MetricNames = std::vector<std::string>;

/// Each epoch measures what `train.metrics` lists. A full evaluation adds all that is cheap.
enum class Detail { epoch, full };

struct MeterOptions {
  Detail detail = Detail::epoch;
  /// Padding along these dimensions counts nowhere.
  DimensionNames ragged;
  /// In full detail, the level of the intervals to measure; by default, as `Intervals::if_any`.
  std::optional<double> interval;
};

/// What an accumulator is made for.
struct MeasuredHead {
  const Network& network;
  const Head& head;
  const Fitted& fitted;
  const Calibration& calibration;
  const MeterOptions& options;
};

/// Sums from which one head's metrics follow exactly, however the rows fall into batches.
class MetricAccumulator {
 public:
  virtual ~MetricAccumulator() = default;

  /// What `add` must see of each batch.
  virtual Exprs taps(Network& network, const Head& head, LengthMasks& masks) const = 0;
  /// The taps are the program's outputs from `first_output` on.
  virtual void add(const Program& program, size_t first_output) = 0;
  /// Adds the `totals` of another accumulator of the same kind.
  virtual void merge(std::span<const double> other) {
    for (size_t place = 0; place < sum_count; ++place) totals[place] += other[place];
    totals.insert(totals.end(), other.begin() + sum_count, other.end());
  }
  /// Likewise, where the other's model may scale its data differently.
  virtual void absorb(const MetricAccumulator& other) { merge(other.totals); }
  /// Null where it is undefined, as is AUC with only one class present.
  virtual Json value(std::string_view metric) const = 0;
  /// What a full report adds, so that the metrics can be read: which class or units, and
  /// the `baseline` of each.
  virtual Object context() const = 0;

  /// What only the report's plots need.
  virtual Object curves() const { return {}; }

  void clear() { totals.assign(sum_count, 0); }

  /// All of its state: first the sums, which start as `sum_count` zeros, then any kept samples.
  std::vector<double> totals;
  size_t sum_count = 0;
};

/// For a binary head too, where each element of the target is a decision of its own.
std::unique_ptr<MetricAccumulator> make_class_accumulator(const MeasuredHead& measured,
                                                          const MetricNames& metrics);
/// Reports in the units of the user's data, where the target has them.
std::unique_ptr<MetricAccumulator> make_regression_accumulator(const MeasuredHead& measured);
std::unique_ptr<MetricAccumulator> make_matching_accumulator(const MeasuredHead& measured,
                                                             const MetricNames& metrics);
std::unique_ptr<MetricAccumulator> make_transcription_accumulator(const MeasuredHead& measured);

}  // namespace dagweft
