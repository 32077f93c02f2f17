#include <dagweft/train/history.hpp>

#include <fmt/format.h>

#include <cmath>
#include <limits>

#include <dagweft/ir/passes/objectives.hpp>
#include <dagweft/train/metrics/catalogue.hpp>
#include <dagweft/train/settings_check.hpp>

namespace dagweft {

History::History(const Object& train, const Timetable& timetable, bool validates)
    : monitor_(validates ? "val_loss" : "loss") {
  for (const Object& objective : objectives_of(train))
    schedules_.emplace_back(objective, timetable);
  if (train["monitor"].is_text()) monitor_ = train["monitor"].text();
  if (monitor_.starts_with(validation_prefix) && !validates) {
    throw Error(Code::train_settings,
                fmt::format("`{}` cannot be monitored without validation data", monitor_),
                train["monitor"].span, R"(add "validation": 0.1 to `data`)");
  }
  if (const Json& stopping = train["early_stopping"]; stopping.is_object()) {
    patience_ = stopping["patience"].integer();
    min_delta_ = stopping["min_delta"].number();
  }
}

double History::cost_of(const Object& record) const {
  const Json& figure = record[monitor_];
  if (!figure.is_number()) return std::numeric_limits<double>::quiet_NaN();
  return higher_is_better(monitor_) ? -figure.number() : figure.number();
}

bool History::is_best(const Object& record) const {
  if (patience_ == 0 || std::isnan(cost_of(record))) return false;
  return best_epoch_ == 0 || cost_of(record) < cost_of(records_[best_epoch_ - 1]) - min_delta_;
}

void History::add(const Object& record) {
  if (is_best(record)) best_epoch_ = std::ssize(records_) + 1;
  for (Schedule& schedule : schedules_) schedule.observe(cost_of(record));
  records_.push_back(record);
}

bool History::has_run_out_of_patience() const {
  return best_epoch_ > 0 && std::ssize(records_) - best_epoch_ >= patience_;
}

}  // namespace dagweft
