#include <dagweft/train/calibration/fitting.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace dagweft {
namespace {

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

/// Whether `y` rises with the centred `x` by over two standard errors.
bool rises_with(std::span<const double> x, std::span<const double> y) {
  const double mean = mean_of(y);
  double sum = 0;
  double squares = 0;
  for (size_t row = 0; row < x.size(); ++row) {
    const double product = x[row] * (y[row] - mean);
    sum += product;
    squares += product * product;
  }
  return sum > 2 * std::sqrt(squares);
}

/// The power for which errors over their spreads are most alike: about 1 for prices, and 1/2 for
/// counts. It is the likeliest one if the errors' roots are exponential, so outliers count little.
double power_of_errors(std::span<const double> predictions, std::span<const double> targets,
                       double offset) {
  std::vector<double> logs;
  std::vector<double> roots;
  for (size_t row = 0; row < targets.size(); ++row) {
    logs.push_back(std::log1p(std::abs(predictions[row]) / offset) / 2);
    roots.push_back(std::sqrt(std::abs(targets[row] - predictions[row])));
  }
  const double centre = mean_of(logs);
  for (double& log : logs) log -= centre;
  if (!rises_with(logs, roots)) return 0;
  return minimum_from(0.5, 0, largest_power, [&](double power) {
    Derivatives derivatives;
    for (size_t row = 0; row < logs.size(); ++row) {
      const double scaled = roots[row] * std::exp(-power * logs[row]);
      derivatives.slope -= scaled * logs[row];
      derivatives.curvature += scaled * logs[row] * logs[row];
    }
    return derivatives;
  });
}

/// Of one row's log loss, by the factor of its logits. `smoothing` of the label is spread evenly.
Derivatives log_loss_derivatives(std::span<const float> logits, int32_t label, double factor,
                                 double smoothing) {
  const double largest = std::ranges::max(logits);
  double total = 0;
  double first_moment = 0;
  double second_moment = 0;
  double wanted = (1 - smoothing) * (logits[label] - largest);
  for (const float logit : logits) {
    const double below = logit - largest;
    const double share = std::exp(factor * below);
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

double fit_temperature(std::span<const float> logits, std::span<const int32_t> labels,
                       int64_t classes) {
  // As in Platt's scaling. Otherwise a few rows that are all right would ask for certainty.
  const double smoothing = 1 / static_cast<double>(labels.size() + 2);
  return 1 / minimum_from(1, 1 / largest_temperature, largest_temperature, [&](double factor) {
           Derivatives sum;
           for (size_t row = 0; row < labels.size(); ++row) {
             const auto [slope, curvature] = log_loss_derivatives(
                 logits.subspan(row * classes, classes), labels[row], factor, smoothing);
             sum.slope += slope;
             sum.curvature += curvature;
           }
           return sum;
         });
}

}  // namespace dagweft
