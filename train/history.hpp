#pragma once

#include <dagweft/train/records.hpp>
#include <dagweft/train/schedule.hpp>

namespace dagweft {

/// The records of the epochs so far, and all that is decided from them. Since nothing else enters
/// those decisions, the records are all that a checkpoint needs of them.
class History {
 public:
  /// Throws an Error if `train.monitor` needs validation data and there is none.
  History(const Object& train, const Timetable& timetable, bool validates);

  const Records& records() const { return records_; }
  /// Each of `train.losses` has its own.
  const Schedule& schedule(size_t loss = 0) const { return schedules_[loss]; }

  /// Whether early stopping would keep the weights that the record describes.
  bool is_best(const Object& record) const;
  void add(const Object& record);
  /// From 1; 0 if early stopping has kept none.
  int64_t best_epoch() const { return best_epoch_; }
  bool has_run_out_of_patience() const;

 private:
  double cost_of(const Object& record) const;

  std::vector<Schedule> schedules_;
  std::string monitor_;
  int64_t patience_ = 0;  ///< 0 without early stopping.
  double min_delta_ = 0;
  Records records_;
  int64_t best_epoch_ = 0;
};

}  // namespace dagweft
