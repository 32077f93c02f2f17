#pragma once

#include <dagweft/backend/onednn/schedule/schedule.hpp>

namespace dagweft::onednn {

/// Lets a group write a result for later stages over an operand from earlier ones that it has just
/// read for the last time, slice by slice. Besides saving memory, the writes then hit the cache,
/// where they would otherwise first fetch what they overwrite. The plan can no longer be scheduled.
void write_in_place(const Schedule& schedule, Plan& plan);

}  // namespace dagweft::onednn
