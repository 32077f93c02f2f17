#include <algorithm>
#include <cmath>

#include <dagweft/runtime/batch.hpp>
#include <dagweft/train/metrics/accumulator.hpp>

namespace dagweft {
namespace {

/// Keeps each column apart, since each has its own units and its own variance.
class RegressionAccumulator : public MetricAccumulator {
 public:
  RegressionAccumulator(int64_t columns, ValueUnits units)
      : columns_(columns), units_(std::move(units)) {
    sum_count = place(columns_);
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
  }

  Json value(std::string_view metric) const override {
    if (totals[rows] == 0) return {};
    double sum = 0;
    for (int64_t column = 0; column < columns_; ++column) {
      const double* const sums = &totals[place(column)];
      const double unit = unit_of(column);
      if (metric == "mae") sum += sums[absolute_errors] * unit / totals[rows];
      if (metric == "rmse") sum += sums[squared_errors] * unit * unit / totals[rows];
      if (metric == "r2") sum += explained_share(sums);
    }
    const double mean = sum / static_cast<double>(columns_);
    return metric == "rmse" ? std::sqrt(mean) : mean;
  }

  Object context() const override { return context_of(units_); }

 private:
  // `totals` holds the rows, then these for each column. Targets are summed as offsets from the
  // first one, or a large mean would swallow their variance.
  enum ColumnSum { absolute_errors, squared_errors, origin, offsets, squared_offsets, column_sums };
  static constexpr size_t rows = 0;
  static size_t place(int64_t column) { return 1 + column * column_sums; }

  double unit_of(int64_t column) const {
    const Scaling& scaling = units_.scaling;
    return scaling.empty() ? 1 : scaling.deviation[scaling.entry_of(column)];
  }

  double explained_share(const double* sums) const {
    const double variation = sums[squared_offsets] - sums[offsets] * sums[offsets] / totals[rows];
    if (variation > 0) return 1 - sums[squared_errors] / variation;
    return sums[squared_errors] == 0 ? 1 : 0;
  }

  int64_t columns_;
  ValueUnits units_;
};

}  // namespace

Exprs MetricAccumulator::taps(Graph& graph, const Head& head, LengthMasks& masks) const {
  const Expr prediction = cast({&graph, head.prediction}, DType::float32);
  const Expr target = cast({&graph, head.target}, DType::float32);
  const Expr mask = masks.of(target.shape());
  if (!mask) return {prediction, target};
  Sizes axes = axis_range(0, target.rank());
  std::ranges::stable_partition(axes, [&](int64_t axis) { return !mask.dim(axis).is_one(); });
  const Expr nan = scalar(graph, 0) / 0.0;
  return {permute(reshape(prediction, target.shape()), axes),
          permute(where(mask, target, nan), axes)};
}

std::unique_ptr<MetricAccumulator> make_regression_accumulator(const Graph& graph, const Head& head,
                                                               const Fitted& fitted,
                                                               const DimensionNames& ragged) {
  return std::make_unique<RegressionAccumulator>(width_of(graph, head, ragged),
                                                 units_of_step(graph, head, fitted, ragged));
}

Object context_of(const ValueUnits& units) {
  if (units.name.empty()) return {};
  return {{"units", units.name}};
}

}  // namespace dagweft
