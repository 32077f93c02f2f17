#include <dagweft/api/jobs/sweep/median_rule.hpp>

#include <algorithm>
#include <cmath>

#include <dagweft/train/metrics/catalogue.hpp>

namespace dagweft {
namespace {

constexpr size_t least_completed_trials = 3;
/// No trial is judged before this part of the length that completed ones usually had.
constexpr double grace_period = 1.0 / 3;

double share_done(const Object& record, const Object& train) {
  constexpr int64_t default_epochs = 10;
  const auto share = [&](const char* key, const Json& planned) {
    return planned.is_null() ? 0 : record[key].number() / planned.number();
  };
  const bool is_unbounded = train["epochs"].is_null() && train["max_steps"].is_null();
  return std::max(share("epoch", is_unbounded ? Json(default_epochs) : train["epochs"]),
                  share("step", train["max_steps"]));
}

/// Of an even count, the higher of the two in the middle.
double upper_median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

}  // namespace

double signed_as_cost(double value, std::string_view metric) {
  return higher_is_better(metric) ? -value : value;
}

void LearningCurve::add(const Object& record, const std::string& metric, const Object& train) {
  if (!record[metric].is_number() || !std::isfinite(record[metric].number())) return;
  const double cost = signed_as_cost(record[metric].number(), metric);
  points_.push_back(
      {share_done(record, train), points_.empty() ? cost : std::min(cost, points_.back().cost)});
}

double LearningCurve::cost_at(double share) const {
  const auto after = std::ranges::upper_bound(points_, share, {}, &Point::share);
  return after == points_.begin() ? INFINITY : std::prev(after)->cost;
}

void MedianRule::add_completed(LearningCurve curve, double cost) {
  completed_.push_back(std::move(curve));
  best_ = std::min(best_, cost);
}

bool MedianRule::stops(const LearningCurve& trial) const {
  if (completed_.size() < least_completed_trials || trial.points().empty()) return false;
  const LearningCurve::Point point = trial.points().back();
  if (point.share >= 1) return false;
  std::vector<double> lengths;
  std::vector<double> costs;
  double largest_gain = 0;
  for (const LearningCurve& curve : completed_) {
    const LearningCurve::Point last = curve.points().back();
    lengths.push_back(last.share);
    costs.push_back(curve.cost_at(point.share));
    largest_gain = std::max(largest_gain, costs.back() - last.cost);
  }
  const double own_gain = trial.cost_at(point.share * 2 / 3) - point.cost;
  return point.share >= grace_period * upper_median(lengths) && point.cost > upper_median(costs) &&
         point.cost - largest_gain - own_gain > best_;
}

}  // namespace dagweft
