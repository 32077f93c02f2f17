#include <algorithm>
#include <cmath>

#include <dagweft/runtime/batch.hpp>
#include <dagweft/runtime/calibration/intervals.hpp>
#include <dagweft/train/metrics/accumulator.hpp>
#include <dagweft/train/metrics/taps.hpp>

namespace dagweft {
namespace {

/// Keeps each column apart, since each has its own units and its own variance.
class RegressionAccumulator : public MetricAccumulator {
 public:
  explicit RegressionAccumulator(const MeasuredHead& measured)
      : columns_(width_of(measured.network.graph, measured.head, measured.options.ragged)),
        units_(units_of_step(measured.network.graph, measured.head, measured.fitted,
                             measured.options.ragged)) {
    const HeadCalibration& stored = measured.calibration[measured.head.name];
    if (measured.options.detail == Detail::full) {
      intervals_ = Intervals::if_any(stored, columns_, measured.options.interval);
      if (std::ssize(stored.columns) == columns_) training_ = stored.columns;
    }
    sum_count = place(columns_) + (training_.empty() ? 0 : pooled_sums);
  }

  Exprs taps(Network& network, const Head& head, LengthMasks& masks) const override {
    return regression_taps(network.graph, head, masks);
  }

  void add(const Program& program, size_t first_output) override {
    const std::span<const float> predictions = output_as<float>(program, first_output);
    const std::span<const float> targets = output_as<float>(program, first_output + 1);
    for (size_t first = 0; first < targets.size(); first += columns_) {
      if (std::isnan(targets[first])) continue;
      const bool is_first_row = ++totals[rows] == 1;
      for (int64_t column = 0; column < columns_; ++column) {
        double* const sums = &totals[place(column)];
        const double target = targets[first + column];
        const double error = predictions[first + column] - target;
        if (is_first_row) sums[origin] = target;
        sums[absolute_errors] += std::abs(error);
        sums[squared_errors] += error * error;
        sums[offsets] += target - sums[origin];
        sums[squared_offsets] += (target - sums[origin]) * (target - sums[origin]);
        if (!training_.empty()) add_pooled(predictions[first + column], target, column);
      }
    }
  }

  void merge(std::span<const double> other) override {
    for (int64_t column = 0; column < columns_; ++column) {
      double* const sums = &totals[place(column)];
      const double* const more = &other[place(column)];
      if (totals[rows] == 0) sums[origin] = more[origin];
      const double shift = more[origin] - sums[origin];
      sums[absolute_errors] += more[absolute_errors];
      sums[squared_errors] += more[squared_errors];
      sums[offsets] += more[offsets] + other[rows] * shift;
      sums[squared_offsets] +=
          more[squared_offsets] + shift * (2 * more[offsets] + other[rows] * shift);
    }
    totals[rows] += other[rows];
    for (size_t sum = place(columns_); sum < sum_count; ++sum) totals[sum] += other[sum];
  }

  void absorb(const MetricAccumulator& accumulator) override {
    const auto& other = dynamic_cast<const RegressionAccumulator&>(accumulator);
    std::vector<double> rescaled = other.totals;
    rescaled.resize(sum_count);
    for (int64_t column = 0; column < columns_; ++column) {
      double* const sums = &rescaled[place(column)];
      const double ratio = other.unit_of(column) / unit_of(column);
      sums[origin] = scaled(other.in_own_units(sums[origin], column), column);
      for (const ColumnSum sum : {absolute_errors, offsets}) sums[sum] *= ratio;
      for (const ColumnSum sum : {squared_errors, squared_offsets}) sums[sum] *= ratio * ratio;
    }
    merge(rescaled);
  }

  Json value(std::string_view metric) const override {
    if (totals[rows] == 0) return {};
    if (metric != "mae") {
      return of_squares(metric,
                        [&](int64_t column) { return totals[place(column) + squared_errors]; });
    }
    double sum = 0;
    for (int64_t column = 0; column < columns_; ++column) {
      sum += totals[place(column) + absolute_errors] * unit_of(column);
    }
    return sum / values();
  }

  Object context() const override {
    Object context;
    if (!units_.name.empty()) context.set("units", units_.name);
    if (totals[rows] == 0 || training_.empty()) return context;
    const double* const pooled = &totals[place(columns_)];
    if (intervals_) {
      context.set("interval", intervals_->level());
      context.set("coverage", pooled[covered] / values());
      context.set("width", pooled[widths] / values());
    }
    const auto squares = [&](int64_t column) { return squared_errors_of_mean(column); };
    context.set("baseline", Object{{"mae", pooled[errors_of_median] / values()},
                                   {"rmse", of_squares("rmse", squares)},
                                   {"r2", of_squares("r2", squares)}});
    return context;
  }

 private:
  // `totals` holds the rows, then these for each column. Targets are summed as offsets from the
  // first one, or a large mean would swallow their variance.
  enum ColumnSum { absolute_errors, squared_errors, origin, offsets, squared_offsets, column_sums };
  // These follow in a full report of a calibrated model. They are in the user's units.
  enum PooledSum { errors_of_median, covered, widths, pooled_sums };
  static constexpr size_t rows = 0;
  static size_t place(int64_t column) { return 1 + column * column_sums; }

  double unit_of(int64_t column) const {
    const Scaling& scaling = units_.scaling;
    return scaling.empty() ? 1 : scaling.deviation[scaling.entry_of(column)];
  }

  double zero_of(int64_t column) const {
    const Scaling& scaling = units_.scaling;
    return scaling.empty() ? 0 : scaling.mean[scaling.entry_of(column)];
  }

  double in_own_units(double value, int64_t column) const {
    return value * unit_of(column) + zero_of(column);
  }
  double scaled(double value, int64_t column) const {
    return (value - zero_of(column)) / unit_of(column);
  }
  double values() const { return totals[rows] * static_cast<double>(columns_); }

  void add_pooled(double prediction, double target, int64_t column) {
    double* const pooled = &totals[place(columns_)];
    const double actual = in_own_units(target, column);
    pooled[errors_of_median] += std::abs(actual - training_[column].median);
    if (!intervals_) return;
    const auto [lower, upper] = intervals_->around(in_own_units(prediction, column), column);
    // Scaling has rounded the target, which may lie right on a bound such as 0.
    const double noise = std::abs(target) * unit_of(column) * std::numeric_limits<float>::epsilon();
    if (actual >= lower - noise && actual <= upper + noise) ++pooled[covered];
    pooled[widths] += upper - lower;
  }

  /// Of always answering the training rows' mean.
  double squared_errors_of_mean(int64_t column) const {
    const double* const sums = &totals[place(column)];
    const double shift = sums[origin] - scaled(training_[column].mean, column);
    return sums[squared_offsets] + shift * (2 * sums[offsets] + totals[rows] * shift);
  }

  /// `rmse` or `r2`, from each column's sum of squared errors.
  double of_squares(std::string_view metric, const std::function<double(int64_t)>& squares) const {
    double sum = 0;
    for (int64_t column = 0; column < columns_; ++column) {
      sum += metric == "r2" ? explained_share(column, squares(column))
                            : squares(column) * unit_of(column) * unit_of(column);
    }
    return metric == "r2" ? sum / static_cast<double>(columns_) : std::sqrt(sum / values());
  }

  double explained_share(int64_t column, double squares) const {
    const double* const sums = &totals[place(column)];
    const double variation = sums[squared_offsets] - sums[offsets] * sums[offsets] / totals[rows];
    if (variation <= 0) return squares == 0 ? 1 : 0;
    // The mean of these very rows scores 0, and not the rounding of the sums.
    return std::abs(variation - squares) < 1e-12 * variation ? 0 : 1 - squares / variation;
  }

  int64_t columns_;
  ValueUnits units_;
  std::vector<ColumnCalibration> training_;
  std::optional<Intervals> intervals_;
};

}  // namespace

std::unique_ptr<MetricAccumulator> make_regression_accumulator(const MeasuredHead& measured) {
  return std::make_unique<RegressionAccumulator>(measured);
}

}  // namespace dagweft
