#pragma once

#include <dagweft/data/split.hpp>

namespace dagweft {

/// Holds out whole groups of those rows, so that each class gives about its share.
Partition split_by_group(const std::vector<int64_t>& rows, const SplitKeys& keys,
                         HeldOutShares shares);

/// Deals the groups, or else the single rows, into folds of like sizes and like shares of each
/// class. The validation split is that fold, and the others are for training.
Partition deal_into_folds(const std::vector<int64_t>& rows, const SplitKeys& keys, Fold fold);

}  // namespace dagweft
