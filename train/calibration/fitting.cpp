#include <dagweft/train/calibration/fitting.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace dagweft {
namespace {

constexpr double least_power = -1;
constexpr double largest_power = 2;
constexpr double largest_temperature = 20;

double mean_of(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double median_of(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  if (values.size() % 2 == 1) return *middle;
  return std::midpoint(*std::max_element(values.begin(), middle), *middle);
}

struct Derivatives {
  double slope = 0;
  double curvature = 0;
};

/// Of a convex function between `low` and `high`, by Newton's method. A step that leaves the
/// bracket halves it instead.
template <class Differentiate>
double minimum_from(double x, double low, double high, const Differentiate& derivatives_at) {
  for (int round = 0; round < 40; ++round) {
    const auto [slope, curvature] = derivatives_at(x);
    if (slope == 0) break;
    (slope > 0 ? high : low) = x;
    const double step = slope / curvature;
    const double next = x - step > low && x - step < high ? x - step : std::midpoint(low, high);
    if (std::abs(next - x) < 1e-5) return next;
    x = next;
  }
  return x;
}

/// How far the rows that intervals of the default level miss lean towards large predictions, in
/// standard errors. The sizes are centred logarithms, and the errors are logarithms too.
double lean_of_misses(std::span<const double> sizes, std::span<const double> errors, double power) {
  std::vector<double> scores(errors.size());
  for (size_t row = 0; row < errors.size(); ++row) scores[row] = errors[row] - power * sizes[row];
  std::vector<double> ranked = scores;
  const auto edge =
      ranked.begin() + static_cast<int64_t>(default_interval * static_cast<double>(ranked.size()));
  std::ranges::nth_element(ranked, edge);
  double sum = 0;
  double squares = 0;
  for (size_t row = 0; row < scores.size(); ++row) {
    if (scores[row] > *edge) sum += sizes[row];
    squares += sizes[row] * sizes[row];
  }
  return squares > 0 ? sum / std::sqrt(squares * default_interval * (1 - default_interval)) : 0;
}

/// The power at which intervals miss small and large predictions alike, which is a quantile
/// regression: about 1 for prices, and 1/2 for counts. It is 0 unless the rows clearly refute that.
double power_of_errors(std::span<const double> predictions, std::span<const double> targets,
                       double offset) {
  std::vector<double> sizes;
  std::vector<double> errors;
  for (size_t row = 0; row < targets.size(); ++row) {
    sizes.push_back(std::log1p(std::abs(predictions[row]) / offset));
    errors.push_back(std::log(std::abs(targets[row] - predictions[row])));
  }
  const double centre = mean_of(sizes);
  for (double& size : sizes) size -= centre;
  if (std::abs(lean_of_misses(sizes, errors, 0)) < 2) return 0;
  double low = least_power;
  double high = largest_power;
  while (high - low > 0.01) {
    const double power = std::midpoint(low, high);
    (lean_of_misses(sizes, errors, power) > 0 ? low : high) = power;
  }
  return std::midpoint(low, high);
}

/// Of one row's log loss, by the factor of its logits. `smoothing` of the label is spread evenly.
Derivatives log_loss_derivatives(std::span<const ShiftedLogit> logits, int32_t label, double factor,
                                 double smoothing) {
  const double largest = std::ranges::max(logits, {}, &ShiftedLogit::own).own;
  double total = 0;
  double first_moment = 0;
  double second_moment = 0;
  double wanted = (1 - smoothing) * (logits[label].own - largest);
  for (const auto [own, shift] : logits) {
    const double below = own - largest;
    const double share = std::exp(factor * below + shift);
    total += share;
    first_moment += share * below;
    second_moment += share * below * below;
    wanted += smoothing * below / static_cast<double>(logits.size());
  }
  const double expected = first_moment / total;
  return {expected - wanted, second_moment / total - expected * expected};
}

}  // namespace

void fit_targets(ColumnCalibration& column, std::vector<double> targets, double noise) {
  if (targets.empty()) return;
  column.range = range_of_targets(targets, noise);
  column.mean = mean_of(targets);
  column.median = median_of(std::move(targets));
}

void fit_errors(ColumnCalibration& column, std::span<const double> predictions,
                std::span<const double> targets, int64_t most_kept) {
  if (targets.empty()) return;
  std::vector<double> sizes(predictions.size());
  std::ranges::transform(predictions, sizes.begin(), [](double value) { return std::abs(value); });
  // The offset keeps an interval from closing where the prediction is near 0.
  if (const double offset = median_of(std::move(sizes)) / 10; offset > 0) {
    column.offset = offset;
    column.power = power_of_errors(predictions, targets, offset);
  }
  std::vector<double> errors(targets.size());
  for (size_t row = 0; row < targets.size(); ++row) {
    errors[row] = std::abs(targets[row] - predictions[row]) / column.spread_at(predictions[row]);
  }
  column.errors = OrderStatistics(std::move(errors), most_kept);
}

double fit_temperature(std::span<const ShiftedLogit> logits, std::span<const int32_t> labels) {
  if (labels.empty()) return 1;
  const size_t classes = logits.size() / labels.size();
  // As in Platt's scaling. Otherwise a few rows that are all right would ask for certainty.
  const double smoothing = 1 / static_cast<double>(labels.size() + 2);
  const auto derivatives_at = [&](double factor) {
    Derivatives sum;
    for (size_t row = 0; row < labels.size(); ++row) {
      const auto [slope, curvature] = log_loss_derivatives(logits.subspan(row * classes, classes),
                                                           labels[row], factor, smoothing);
      sum.slope += slope;
      sum.curvature += curvature;
    }
    return sum;
  };
  return 1 / minimum_from(1, 1 / largest_temperature, largest_temperature, derivatives_at);
}

}  // namespace dagweft
