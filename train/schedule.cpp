#include <dagweft/train/schedule.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include <dagweft/support/diagnostic.hpp>

namespace dagweft {
namespace {

constexpr int64_t default_epochs = 10;

int64_t divide_up(int64_t count, int64_t size) { return (count + size - 1) / size; }

double share_done(double position, double length) {
  return length > 0 ? std::clamp(position / length, 0.0, 1.0) : 1;
}

/// Half a cosine from `start` to `end`, as `position` goes from 0 to `length`.
double anneal(double start, double end, double position, double length) {
  return end + (start - end) * (1 + std::cos(std::numbers::pi * share_done(position, length))) / 2;
}

}  // namespace

Timetable::Timetable(const Object& train, int64_t rows, int64_t batches_per_epoch)
    : rows_(rows),
      accumulate_(train["accumulate"].integer()),
      batches_per_epoch_(batches_per_epoch) {
  if (rows == 0) throw Error(Code::train_settings, "there are no rows to train on");
  steps_per_epoch_ = divide_up(batches_per_epoch_, accumulate_);

  const Json& epochs = train["epochs"];
  const Json& max_steps = train["max_steps"];
  const int64_t by_epochs =
      (epochs.is_null() ? default_epochs : epochs.integer()) * steps_per_epoch_;
  steps_ = max_steps.is_null() ? by_epochs : max_steps.integer();
  if (!epochs.is_null()) steps_ = std::min(steps_, by_epochs);
  if (batches() > INT32_MAX) {
    throw Error(Code::train_settings,
                fmt::format("the run has {} batches, over the limit of {}", batches(), INT32_MAX),
                epochs.span);
  }
}

int64_t Timetable::batches() const {
  return steps_ / steps_per_epoch_ * batches_per_epoch_ + steps_ % steps_per_epoch_ * accumulate_;
}

int64_t Timetable::epochs() const { return divide_up(steps_, steps_per_epoch_); }

bool Timetable::updates_at(int64_t batch) const {
  return (batch + 1) % accumulate_ == 0 || batch + 1 == batches_per_epoch_;
}

int64_t Timetable::step_of(int64_t batch) const {
  return batch / batches_per_epoch_ * steps_per_epoch_ +
         divide_up(batch % batches_per_epoch_, accumulate_);
}

Schedule::Schedule(const Object& train, const Timetable& timetable)
    : settings_(train["schedule"].object()),
      rate_(train["optimizer"]["lr"].number()),
      warmup_steps_(train["warmup_steps"].number()),
      last_step_(static_cast<double>(timetable.steps())) {
  const std::string& type = settings_["type"].text();
  const int64_t epoch_steps = timetable.steps_per_epoch();
  if (type == "step" || type == "exponential") {
    stair_steps_ = epoch_steps * (type == "step" ? settings_["step_size"].integer() : 1);
    gamma_ = settings_["gamma"].number();
  } else if (type == "cosine") {
    curve_ = Curve::cosine;
    last_rate_ = settings_["eta_min"].number();
    const Json& epochs = settings_["T_max"];
    if (!epochs.is_null()) last_step_ = static_cast<double>(epochs.integer() * epoch_steps);
  } else if (type == "linear") {
    curve_ = Curve::linear;
    first_rate_ = rate_ * settings_["start_factor"].number();
    last_rate_ = rate_ * settings_["end_factor"].number();
    const Json& epochs = settings_["total_iters"];
    if (!epochs.is_null()) last_step_ = static_cast<double>(epochs.integer() * epoch_steps);
  } else if (type == "one_cycle") {
    curve_ = Curve::one_cycle;
    first_rate_ = rate_ / settings_["div_factor"].number();
    last_rate_ = first_rate_ / settings_["final_div_factor"].number();
    peak_step_ = settings_["pct_start"].number() * last_step_;
    base_momentum_ = settings_["base_momentum"].number();
    max_momentum_ = settings_["max_momentum"].number();
  } else if (type == "plateau") {
    curve_ = Curve::plateau;
  }

  const Json& averaging = train["average_weights"];
  if (averaging["decay"].is_number()) average_decay_ = averaging["decay"].number();
  if (averaging["start_epoch"].is_integer()) {
    steps_before_average_ = (averaging["start_epoch"].integer() - 1) * epoch_steps;
  }
}

double Schedule::cycled(int64_t step, double first, double peak, double last) const {
  const auto now = static_cast<double>(step);
  if (now <= peak_step_) return anneal(first, peak, now - 1, peak_step_ - 1);
  return anneal(peak, last, now - peak_step_, last_step_ - peak_step_);
}

double Schedule::scheduled_rate(int64_t step) const {
  const auto now = static_cast<double>(step);
  if (curve_ == Curve::cosine) {
    return anneal(rate_, last_rate_, now - 1 - warmup_steps_, last_step_ - warmup_steps_);
  }
  if (curve_ == Curve::linear) {
    return std::lerp(first_rate_, last_rate_,
                     share_done(now - 1 - warmup_steps_, last_step_ - warmup_steps_));
  }
  if (curve_ == Curve::one_cycle) return cycled(step, first_rate_, rate_, last_rate_);
  const int64_t stairs = (step - 1) / stair_steps_;
  return gamma_ == 1 ? rate_ : rate_ * std::pow(gamma_, stairs);
}

double Schedule::learning_rate(int64_t step) const {
  const auto now = static_cast<double>(step);
  return scheduled_rate(step) * (now < warmup_steps_ ? now / warmup_steps_ : 1);
}

double Schedule::momentum(int64_t step) const {
  return cycled(step, max_momentum_, base_momentum_, max_momentum_);
}

double Schedule::average_share(int64_t step) const {
  const auto counted = static_cast<double>(step - steps_before_average_);
  if (counted <= 1) return 1;
  if (average_decay_ == 1) return 1 / counted;
  // The steps' shares add up to 1, so a short run's average is not mostly its untrained start.
  return (1 - average_decay_) / (1 - std::pow(average_decay_, counted));
}

void Schedule::observe(double cost) {
  if (curve_ != Curve::plateau) return;
  const double threshold = settings_["threshold"].number();
  const bool improved = !best_cost_ || cost < *best_cost_ - threshold * std::abs(*best_cost_);
  if (improved && !std::isnan(cost)) best_cost_ = cost;
  bad_epochs_ = improved || cooldown_ > 0 ? 0 : bad_epochs_ + 1;
  if (cooldown_ > 0) --cooldown_;
  if (bad_epochs_ <= settings_["patience"].integer()) return;

  const double lowered = rate_ * settings_["factor"].number();
  rate_ = std::min(rate_, std::max(lowered, settings_["min_lr"].number()));
  cooldown_ = settings_["cooldown"].integer();
  bad_epochs_ = 0;
}

}  // namespace dagweft
