#pragma once

#include <dagweft/backend/backend.hpp>
#include <dagweft/ir/expr.hpp>
#include <dagweft/runtime/batching/length_masks.hpp>
#include <dagweft/runtime/units/units.hpp>
#include <dagweft/train/metrics/classes.hpp>

namespace dagweft {

using MetricNames = std::vector<std::string>;

/// Sums from which one head's metrics follow exactly, however the rows fall into batches.
class MetricAccumulator {
 public:
  virtual ~MetricAccumulator() = default;

  /// What `add` must see of each batch. By default the predictions and the targets, which are NaN
  /// in their padding, with any ragged axis before the columns.
  virtual Exprs taps(Graph& graph, const Head& head, LengthMasks& masks) const;
  /// The taps are the program's outputs from `first_output` on.
  virtual void add(const Program& program, size_t first_output) = 0;
  /// Adds the `totals` of another accumulator of the same kind.
  virtual void merge(std::span<const double> other) {
    for (size_t place = 0; place < sum_count; ++place) totals[place] += other[place];
    totals.insert(totals.end(), other.begin() + sum_count, other.end());
  }
  /// Null where it is undefined, as is AUC with only one class present.
  virtual Json value(std::string_view metric) const = 0;
  /// What a full report adds, so that the metrics can be read: which class, or which units.
  virtual Object context() const = 0;

  void clear() { totals.assign(sum_count, 0); }

  /// All of its state: first the sums, which start as `sum_count` zeros, then any kept samples.
  std::vector<double> totals;
  size_t sum_count = 0;
};

/// For a binary head too, where each element of the target is a decision of its own.
std::unique_ptr<MetricAccumulator> make_class_accumulator(const Graph& graph, const Head& head,
                                                          const Fitted& fitted,
                                                          const MetricNames& metrics,
                                                          int64_t top_k);
/// Reports in the units of the user's data, where the target has them.
std::unique_ptr<MetricAccumulator> make_regression_accumulator(const Graph& graph, const Head& head,
                                                               const Fitted& fitted,
                                                               const DimensionNames& ragged);

/// The `context` of a regression.
Object context_of(const ValueUnits& units);

}  // namespace dagweft
