#pragma once

#include <dagweft/train/explain/subject.hpp>

namespace dagweft {

/// Sums over the labelled rows and the quantities of one target.
struct LossSum {
  double loss = 0;    ///< Squared errors, or log losses.
  double change = 0;  ///< How far each loss moved, up or down, from the unshuffled one.
  int64_t count = 0;
};

/// What shuffling did, by target.
struct ShuffledLosses {
  std::vector<LossSum> unshuffled;
  std::vector<std::vector<std::vector<LossSum>>> shuffled;  ///< By feature and repeat first.
  int64_t rows = 0;
};

struct Shuffling {
  Sizes features;
  int64_t repeats;
  uint64_t seed;
};

/// The targets' names, in order.
std::vector<std::string> targets_of(const std::vector<PredictedQuantity>& quantities);

/// Whether the data has the true value of each quantity.
bool has_labels(const Subject& subject, const Dataset& data);

/// Adds the losses on those samples, with each of the features in turn taken from other samples.
void add_shuffled_losses(Subject& subject, const Dataset& data, std::span<const int64_t> samples,
                         const Shuffling& shuffling, ShuffledLosses& losses);

}  // namespace dagweft
