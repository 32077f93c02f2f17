#pragma once

#include <dagweft/train/explain/importance.hpp>

namespace dagweft {

/// About how many predictions it costs to attribute one.
inline constexpr int64_t attribution_cost = 100;

/// The mean absolute attribution of each feature, for rows that have no labels.
Object attribution_importance(std::span<const SubjectOnData> parts, const Json& baseline,
                              const Effort& effort);

/// For a plot: the attributions of some rows to the features that matter most, with the rank of
/// each row's value. Of a target with several steps, they are those of the first.
Object attribution_sample(const SubjectOnData& part, const Json& baseline, const Effort& effort);

}  // namespace dagweft
