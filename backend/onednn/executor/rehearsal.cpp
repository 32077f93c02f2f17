#include <dagweft/backend/onednn/executor/rehearsal.hpp>

#include <algorithm>
#include <utility>

#include <dagweft/backend/onednn/executor/threads.hpp>

namespace dagweft::onednn {
namespace {

/// A group's tasks take turns on each slice, so together they go over each buffer once.
std::vector<TaskOperand> distinct_operands(const Plan& plan, const Group& group) {
  std::vector<TaskOperand> operands;
  for (const size_t task : group.tasks) {
    for (const TaskOperand& operand : plan.tasks[task].operands) {
      const auto known = std::ranges::find(operands, operand.buffer, &TaskOperand::buffer);
      if (known == operands.end()) {
        operands.push_back(operand);
      } else {
        known->written |= operand.written;
      }
    }
  }
  return operands;
}

/// Of a buffer that the group takes whole: all of it, unless its tasks only pick some rows.
int64_t bytes_reached(const Plan& plan, const Group& group, BufferId id) {
  const int64_t all = plan.buffers[id].bytes * plan.buffers[id].copies;
  int64_t reached = 0;
  for (const size_t index : group.tasks) {
    const Task& task = plan.tasks[index];
    if (std::ranges::count(task.operands, id, &TaskOperand::buffer) == 0) continue;
    reached = std::max(reached, task.picked_bytes > 0 ? task.picked_bytes : all);
  }
  return std::min(reached, all);
}

/// Lists the memory that stages go over. The arena stands at address 0, and the results of the
/// setup after it.
class TouchLister {
 public:
  explicit TouchLister(const Executor& executor)
      : plan_(executor.plan()), memory_(executor.memory()) {
    int64_t end = executor.arena_bytes();
    for (BufferId id = 0; id < plan_.buffers.size(); ++id) {
      const BufferAssignment& assignment = memory_.buffers[id];
      if (assignment.scope == Scope::external) {
        starts_.push_back(reinterpret_cast<uintptr_t>(plan_.buffers[id].address));
      } else if (assignment.scope == Scope::kept) {
        starts_.push_back(std::exchange(end, end + assignment.bytes));
      } else {
        starts_.push_back(assignment.offset);
      }
    }
  }

  std::vector<Rehearsal::Touch> of(const Stage& stage) const {
    int64_t rounds = 1;
    for (const Group& group : stage.groups) rounds = std::max(rounds, group.rounds);
    std::vector<Rehearsal::Touch> touches;
    for (int64_t round = 0; round < rounds; ++round) {
      for (const Group& group : stage.groups) {
        if (round >= group.rounds) continue;
        for (const TaskOperand& operand : distinct_operands(plan_, group))
          add(operand, group, round, touches);
      }
    }
    return touches;
  }

 private:
  void add(const TaskOperand& operand, const Group& group, int64_t round,
           std::vector<Rehearsal::Touch>& touches) const {
    const Buffer& buffer = plan_.buffers[operand.buffer];
    const BufferAssignment& assignment = memory_.buffers[operand.buffer];
    const uint64_t start = starts_[operand.buffer];
    if (assignment.scope == Scope::slice) return;
    if (assignment.scope == Scope::per_thread) {
      for (int thread = 0; thread < workers(group.split, plan_.threads); ++thread) {
        const int64_t own = memory_.shared_bytes + (group.thread + thread) * memory_.thread_bytes;
        touches.push_back({start + own, assignment.bytes, operand.written});
      }
    } else if (operand.access == Access::sliced) {
      const int64_t part = buffer.bytes / group.rounds;
      touches.push_back({start + round * part, part, operand.written});
    } else {
      touches.push_back({start, bytes_reached(plan_, group, operand.buffer), operand.written});
    }
  }

  const Plan& plan_;
  const Memory& memory_;
  std::vector<uint64_t> starts_;  ///< By buffer.
};

std::vector<size_t> tasks_of(const Stage& stage) {
  std::vector<size_t> tasks;
  for (const Group& group : stage.groups)
    tasks.insert(tasks.end(), group.tasks.begin(), group.tasks.end());
  return tasks;
}

void rehearse_stage(Executor& executor, size_t stage, const Feed& feed,
                    std::vector<double>& task_seconds, Rehearsal& result) {
  const Plan& plan = executor.plan();
  const std::vector<size_t> tasks = tasks_of(executor.schedule().stages[stage]);
  const size_t first_kernel = result.kernel_seconds.size();
  result.kernel_seconds.resize(first_kernel + tasks.size());
  Rehearsal::Stage& timed = result.stages.emplace_back();
  for (const size_t task : tasks) timed.barriers += plan.tasks[task].turns - 1;
  std::vector<Rehearsal::Share>& shares = timed.shares;
  shares.resize(plan.threads);
  for (int thread = 0; thread < plan.threads; ++thread) {
    executor.run_alone(stage, thread, feed, task_seconds);
    for (size_t place = 0; place < tasks.size(); ++place) {
      const double seconds = std::exchange(task_seconds[tasks[place]], 0);
      result.kernel_seconds[first_kernel + place] += seconds;
      shares[thread].seconds += seconds;
      if (plan.tasks[tasks[place]].split.extent == 1) shares[thread].serial_seconds += seconds;
    }
  }
}

}  // namespace

Rehearsal rehearse(Executor& executor, const Feed& feed) {
  const SerialOneDnn serial;
  const KernelFloatMode float_mode;
  const Schedule& schedule = executor.schedule();
  Rehearsal result;
  std::vector<double> task_seconds(executor.plan().tasks.size());
  for (size_t stage = schedule.setup_stages; stage < schedule.stages.size(); ++stage)
    rehearse_stage(executor, stage, feed, task_seconds, result);
  const TouchLister touches(executor);
  for (size_t stage = 0; stage < result.stages.size(); ++stage)
    result.stages[stage].touches = touches.of(schedule.stages[schedule.setup_stages + stage]);
  return result;
}

}  // namespace dagweft::onednn
