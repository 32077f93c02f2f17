#pragma once

#include <cstdint>
#include <vector>

namespace dagweft {

/// One of the folds of a cross-validation.
struct Fold {
  int64_t number = 0;  ///< From 1.
  int64_t count = 0;   ///< 0 if there are no folds.
};

/// The shares of a source to hold out.
struct HeldOutShares {
  double validation = 0;
  double test = 0;
  Fold fold;  ///< In place of the validation's share: that fold of the rows that are not for
              ///< testing.

  bool validates() const { return validation > 0 || fold.count > 0; }
  bool holds_any() const { return validates() || test > 0; }
};

/// The samples of each split, in the source's order.
struct Partition {
  std::vector<int64_t> train;
  std::vector<int64_t> validation;
  std::vector<int64_t> test;
};

/// What decides where each row goes. A list has a number for each row, or is empty.
struct SplitKeys {
  std::vector<double> classes;
  std::vector<double> groups;  ///< NaN makes a row a group of its own.
  std::vector<double> times;   ///< NaN keeps a row for training.
  uint64_t seed = 0;

  bool is_random() const { return groups.empty() && times.empty(); }
  SplitKeys of(const std::vector<int64_t>& rows) const;
};

/// That share of `count`, rounded, but at least 1 unless the share is 0.
int64_t held_out_count(int64_t count, double share);

/// Whether all are 0 or 1, so that they are classes even as floats.
bool are_binary(const std::vector<double>& labels);

/// Holds out rows at random. If `classes` has one for each row, every class gives its share, but
/// keeps a row for training. The test split does not depend on the validation's share.
Partition split_at_random(int64_t count, const std::vector<double>& classes, HeldOutShares shares,
                          uint64_t seed);

/// Holds out the latest rows if there are times, else whole groups if there are any, else rows at
/// random. The test split depends on neither the validation's share nor the fold. A split that
/// cannot be filled is empty.
Partition split_rows(int64_t count, const SplitKeys& keys, HeldOutShares shares);

/// The groups, of which a random half are broken up into single rows.
std::vector<double> with_half_dissolved(std::vector<double> groups, uint64_t seed);

}  // namespace dagweft
