#include <dagweft/backend/onednn/schedule/in_place.hpp>

#include <algorithm>
#include <numeric>

namespace dagweft::onednn {
namespace {

/// The tasks that touch a buffer within one stage.
struct StageVisit {
  size_t stage;
  const Group* group;
  size_t first_task;
  size_t last_task;
  bool by_slices = true;  ///< All are of that group, and touch only their slices.
};

/// For each buffer, in order. It is empty for one that outlives the step.
std::vector<std::vector<StageVisit>> stage_visits(const Plan& plan, const Schedule& schedule) {
  std::vector<std::vector<StageVisit>> visits(plan.buffers.size());
  for (size_t stage = 0; stage < schedule.stages.size(); ++stage) {
    for (const Group& group : schedule.stages[stage].groups) {
      for (const size_t task : group.tasks) {
        for (const TaskOperand& operand : plan.tasks[task].operands) {
          std::vector<StageVisit>& own = visits[operand.buffer];
          if (own.empty() || own.back().stage != stage) own.push_back({stage, &group, task, task});
          own.back().last_task = task;
          own.back().by_slices &= own.back().group == &group && operand.access == Access::sliced &&
                                  !plan.tasks[task].exchanges;
        }
      }
    }
  }
  for (BufferId id = 0; id < visits.size(); ++id) {
    const bool is_kept = !visits[id].empty() && visits[id][0].stage < schedule.setup_stages;
    if (is_kept || plan.buffers[id].address) visits[id].clear();
  }
  for (const BufferId output : plan.outputs) visits[output].clear();
  return visits;
}

class InPlaceWriter {
 public:
  InPlaceWriter(const Schedule& schedule, Plan& plan)
      : plan_(plan), visits_(stage_visits(plan, schedule)), hosts_(plan.buffers.size()) {
    std::iota(hosts_.begin(), hosts_.end(), 0);
  }

  void rename(const Group& group) {
    dead_.clear();
    for (const size_t index : group.tasks) {
      Task& task = plan_.tasks[index];
      for (const BufferId id : task.overwritable) retire(id, index);
      for (const TaskOperand& operand : task.operands) {
        if (operand.written) find_host(operand.buffer, index);
      }
      for (const TaskOperand& operand : task.operands) retire(operand.buffer, index);
      for (TaskOperand& operand : task.operands) operand.buffer = hosts_[operand.buffer];
    }
  }

 private:
  void retire(BufferId id, size_t task) {
    const std::vector<StageVisit>& visits = visits_[id];
    if (visits.size() < 2 || !visits.back().by_slices || visits.back().last_task != task) return;
    visits_[id].clear();
    dead_.push_back(hosts_[id]);
  }

  void find_host(BufferId id, size_t task) {
    const std::vector<StageVisit>& visits = visits_[id];
    if (visits.size() < 2 || !visits[0].by_slices || visits[0].first_task != task) return;
    const auto found = std::find_if(dead_.rbegin(), dead_.rend(), [&](BufferId other) {
      return plan_.buffers[other].bytes == plan_.buffers[id].bytes;
    });
    if (found == dead_.rend()) return;
    hosts_[id] = *found;
    std::erase(dead_, hosts_[id]);
  }

  Plan& plan_;
  std::vector<std::vector<StageVisit>> visits_;
  std::vector<BufferId> hosts_;
  std::vector<BufferId> dead_;  ///< Within the present group; the last died last.
};

}  // namespace

void write_in_place(const Schedule& schedule, Plan& plan) {
  InPlaceWriter writer(schedule, plan);
  for (const Stage& stage : schedule.stages) {
    for (const Group& group : stage.groups) writer.rename(group);
  }
}

}  // namespace dagweft::onednn
