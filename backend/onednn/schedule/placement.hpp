#pragma once

#include <dagweft/backend/onednn/schedule/schedule.hpp>

namespace dagweft::onednn {

/// Chooses the threads of a stage's groups, so that all end at about the same time and none gets
/// slivers of many. Groups on the batch stay evenly shared, since each thread keeps its samples.
void place_groups(const Plan& plan, std::vector<Group>& groups);

}  // namespace dagweft::onednn
