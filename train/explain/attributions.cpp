#include <dagweft/train/explain/attributions.hpp>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

#include <dagweft/data/shuffle.hpp>
#include <dagweft/runtime/predict/columns.hpp>

namespace dagweft {
namespace {

// The midpoint rule never samples the ends of the path, which often lie on the edge of a bin. When
// its steps are tripled, the old points stay midpoints.
constexpr int64_t first_steps = 32;
constexpr int64_t most_steps = first_steps * 27;

/// What float32 may lose in the two predictions.
double rounding_of(const Attribution& one) {
  const Scaling& scaling = one.quantity->prediction.units.scaling;
  const double centre =
      scaling.needs_doubles() ? scaling.mean[scaling.entry_of(one.quantity->first)] : 0;
  const double floor = one.quantity->classes.empty() ? 0 : 1;
  return 1e-6 *
         std::max(std::abs(one.prediction - centre) + std::abs(one.baseline - centre), floor);
}

double absolute_sum(const std::vector<double>& values) {
  return std::transform_reduce(values.begin(), values.end(), 0.0, std::plus(),
                               [](double value) { return std::abs(value); });
}

double residual_of(const Attribution& one, int64_t steps) {
  return one.prediction - one.baseline - std::reduce(one.values.begin(), one.values.end()) / steps;
}

/// Turns sums over that many steps into attributions that add up. A value of 0 stays 0.
void close_sum(Attribution& one, int64_t steps) {
  one.residual = residual_of(one, steps);
  const double total = absolute_sum(one.values);
  if (total == 0) return;
  for (double& value : one.values) value = value / steps + one.residual * std::abs(value) / total;
}

/// The very number that `predict` writes, which is the shortest text of a float.
double as_written(const PredictedQuantity& quantity, double value) {
  std::string text;
  append_csv_number(text, quantity.classes.empty() ? value : static_cast<float>(value));
  std::from_chars(text.data() + 1, text.data() + text.size(), value);
  return value;
}

}  // namespace

Attributor::Attributor(Subject& subject, Json baseline)
    : subject_(subject), baseline_(std::move(baseline)), gradients_(subject) {}

void Attributor::attribute(const Dataset& data,
                           const std::function<void(const Attribution&)>& consume) {
  const auto attribute_batch = [&](const Batch& batch, const std::vector<OutputRows>& outputs) {
    HeldRows rows(subject_.features(), data, batch.samples);
    rows.append(baseline_);
    std::vector<Attribution> attributions = start(rows, outputs);
    std::vector<Attribution*> open;
    for (Attribution& one : attributions) {
      const bool is_sound = std::isfinite(one.prediction - one.baseline);
      is_sound ? open.push_back(&one) : one.values.assign(one.values.size(), NAN);
    }
    for (Attribution* one : integrate(rows, std::move(open))) take_differences(rows, *one);
    for (Attribution& one : attributions) {
      one.sample = batch.samples[one.sample];
      consume(one);
    }
  };
  subject_.predictor().predict(data, attribute_batch);
}

std::vector<Attribution> Attributor::start(const HeldRows& rows,
                                           const std::vector<OutputRows>& outputs) {
  const std::vector<PredictedQuantity>& quantities = subject_.quantities();
  const int64_t last = rows.size() - 1;
  if (baseline_answers_.empty()) {
    subject_.predict(
        rows, 1, [&](int64_t) { return Splice{last}; },
        [&](int64_t, const std::vector<OutputRows>& own, int64_t row) {
          for (const PredictedQuantity& quantity : quantities)
            baseline_answers_.push_back(quantity.answer(own, row));
        });
  }
  std::vector<Attribution> attributions;
  for (int64_t row = 0; row < last; ++row) {
    for (size_t index = 0; index < quantities.size(); ++index) {
      const PredictedQuantity& quantity = quantities[index];
      const std::vector<double> answer = quantity.answer(outputs, row);
      const int64_t explained = quantity.explained(answer);
      attributions.push_back({row, &quantity, explained, as_written(quantity, answer[explained]),
                              as_written(quantity, baseline_answers_[index][explained]),
                              std::vector<double>(subject_.features().all.size())});
    }
  }
  return attributions;
}

std::vector<Attribution*> Attributor::integrate(const HeldRows& rows,
                                                std::vector<Attribution*> open) {
  for (int64_t steps = first_steps; steps <= most_steps && gradients_.is_possible(); steps *= 3) {
    std::vector<PathPoint> points;
    for (Attribution* one : open) {
      const bool is_finite = std::isfinite(absolute_sum(one->values));
      for (int64_t step = 0; step < steps && is_finite; ++step) {
        if (steps > first_steps && step % 3 == 1) continue;
        points.push_back({one->sample, static_cast<float>((step + 0.5) / steps), one->quantity,
                          one->explained, one->values.data()});
      }
      // The paths of a large batch would take much memory together.
      if (points.size() < (1 << 16) && one != open.back()) continue;
      gradients_.add(rows, points);
      points.clear();
    }
    std::erase_if(open, [&](Attribution* one) {
      const double allowed = tolerance * absolute_sum(one->values) / steps + rounding_of(*one);
      const bool is_settled =
          std::isfinite(allowed) && std::abs(residual_of(*one, steps)) <= allowed;
      if (is_settled) close_sum(*one, steps);
      return is_settled;
    });
  }
  return open;
}

/// Gradients cannot see a jump, as at a threshold. This walks from the baseline to the row a
/// feature at a time, in a few random orders and their reverses, which samples the Shapley values.
void Attributor::take_differences(const HeldRows& rows, Attribution& attribution) {
  const int64_t count = std::ssize(attribution.values);
  const int64_t walks = 2 * std::clamp<int64_t>(most_steps / count, 1, 8);
  std::vector<Sizes> orders;
  for (int64_t walk = 0; walk < walks; ++walk) {
    Sizes& order = orders.emplace_back(shuffled(count, walk / 2));
    if (walk % 2 == 1) std::ranges::reverse(order);
  }
  attribution.values.assign(count, 0);
  attribution.is_by_differences = true;
  double before = 0;
  subject_.predict(
      rows, walks * (count + 1),
      [&](int64_t sample) {
        return Splice{rows.size() - 1, attribution.sample,
                      std::span(orders[sample / (count + 1)]).first(sample % (count + 1))};
      },
      [&](int64_t sample, const std::vector<OutputRows>& outputs, int64_t row) {
        const double after = attribution.quantity->answer(outputs, row)[attribution.explained];
        if (const int64_t changed = sample % (count + 1); changed > 0)
          attribution.values[orders[sample / (count + 1)][changed - 1]] += after - before;
        before = after;
      });
  close_sum(attribution, walks);
}

}  // namespace dagweft
