#pragma once

#include <dagweft/runtime/ranks/ranks.hpp>
#include <dagweft/train/metrics/catalogue.hpp>
#include <dagweft/train/metrics/loss_mean.hpp>

namespace dagweft {

/// The loss and the metrics over many batches, as if their rows had been one batch. Among ranks
/// each knows the whole loss, but counts towards the metrics only its own rows.
class Meter {
 public:
  /// Throws an Error if the network has no loss.
  Meter(const Network& network, const Fitted& fitted, const Calibration& calibration,
        MeterOptions options);

  /// The outputs that a program for this network must have after its first, which is the loss.
  /// That loss is changed to leave out padding.
  std::vector<Output> taps(Network& network);
  /// Adds the results of such a program's last run. False, and nothing counted, if the loss was not
  /// finite.
  bool add(const Program& program, const Share& share);

  /// Adds what the meter of another fold's model has counted.
  void absorb(const Meter& other);

  double loss() const { return losses_[0].value(); }
  // Every rank must call these two.
  /// Moves all that the ranks have counted to rank 0.
  void pool(Ranks& ranks);
  /// The losses, then each metric. In full detail, also what they are of or in, and their
  /// baselines.
  Object report(Ranks& ranks);

  /// A sentence for each metric that is of one class, or in other units than the user's.
  std::vector<std::string> remarks() const;

  void clear();
  void clear_metrics();
  /// All that was counted, as bytes.
  std::string state() const;
  void restore(std::string_view state);

 private:
  void merge_metrics(std::string_view state);

  MeterOptions options_;
  bool is_loss_standardized_;
  std::vector<Measure> measures_;
  std::vector<std::unique_ptr<MetricAccumulator>>
      accumulators_;                   ///< By head; null for one without metrics.
  std::vector<size_t> first_outputs_;  ///< By head.
  std::vector<LossMean> losses_;       ///< The whole loss, and then each of `train.losses`.
  std::vector<std::string> loss_keys_;
};

/// `loss`, and `NAME.loss` for each of `train.losses`.
std::vector<std::string> loss_keys(const Object& train);

/// Throws an Error if the network has none.
const Output& loss_of(const Network& network);

}  // namespace dagweft
