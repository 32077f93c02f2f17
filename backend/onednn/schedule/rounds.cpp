#include <dagweft/backend/onednn/schedule/rounds.hpp>

#include <algorithm>

#include <dagweft/backend/onednn/schedule/buffer_assignment.hpp>

namespace dagweft::onednn {

Schedule schedule_in_rounds(const Plan& plan) {
  Schedule result = schedule(plan);
  int64_t all_bytes = 0;
  for (const Buffer& buffer : plan.buffers) all_bytes += buffer.address ? 0 : buffer.bytes;
  const int64_t wanted = std::max<int64_t>(plan.tuning.round_mb << 20, 1);
  if (all_bytes <= wanted) return result;
  const Memory whole = plan_memory(plan, result, std::vector<int64_t>(plan.tasks.size()), true);
  const int64_t held = whole.thread_bytes * plan.threads;
  if (held > wanted) cut_into_rounds(plan, (held + wanted - 1) / wanted, result);
  return result;
}

}  // namespace dagweft::onednn
