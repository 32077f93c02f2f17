#include <dagweft/backend/onednn/lowering/repeats.hpp>

#include <algorithm>
#include <utility>

#include <dagweft/backend/onednn/lowering/updates.hpp>

namespace dagweft::onednn {
namespace {

bool takes_samples(const Task& task) {
  return task.split.kind == Split::Kind::batch && !task.setup;
}

/// Every thread will read every thread's partial sums, so their traffic grows as the square.
bool can_repeat(const Plan& plan, const Task& task) {
  constexpr int64_t most_bytes = 256 << 10;
  const auto is_small = [&](const TaskOperand& operand) {
    const Buffer& buffer = plan.buffers[operand.buffer];
    return buffer.bytes * std::max(buffer.copies, 16) * plan.threads <= most_bytes;
  };
  return task.split.kind == Split::Kind::single && !task.feeds && task.turns == 1 &&
         std::ranges::all_of(task.operands, is_small);
}

bool touches_any(const Task& task, bool written, const std::vector<bool>& buffers) {
  return std::ranges::any_of(task.operands, [&](const TaskOperand& operand) {
    return operand.written == written && buffers[operand.buffer];
  });
}

/// Those that follow the batch, and that later work on it reads, directly or through each other.
std::vector<bool> tasks_to_repeat(const Plan& plan) {
  std::vector<bool> chosen(plan.tasks.size());
  std::vector<bool> from_batch(plan.buffers.size());
  for (size_t index = 0; index < plan.tasks.size(); ++index) {
    const Task& task = plan.tasks[index];
    if (!takes_samples(task) && !touches_any(task, false, from_batch)) continue;
    chosen[index] = can_repeat(plan, task);
    for (const TaskOperand& operand : task.operands) {
      if (operand.written) from_batch[operand.buffer] = true;
    }
  }
  std::vector<bool> awaited(plan.buffers.size());
  for (size_t index = plan.tasks.size(); index-- > 0;) {
    const Task& task = plan.tasks[index];
    chosen[index] = chosen[index] && touches_any(task, true, awaited);
    if (!chosen[index] && !takes_samples(task)) continue;
    for (const TaskOperand& operand : task.operands) {
      if (!operand.written && (chosen[index] || operand.access == Access::whole))
        awaited[operand.buffer] = true;
    }
  }
  return chosen;
}

/// Whether a barrier costs about a hundredth of the work between two of the sums, or more.
bool has_short_stages(const Plan& plan, const std::vector<bool>& chosen) {
  const auto has_copies = [&](const TaskOperand& operand) {
    return plan.buffers[operand.buffer].copies > 1;
  };
  double flops = 0;
  int sums = 0;
  for (size_t index = 0; index < plan.tasks.size(); ++index) {
    flops += plan.tasks[index].flops;
    sums += chosen[index] && std::ranges::any_of(plan.tasks[index].operands, has_copies);
  }
  return flops / plan.threads < 3e6 * (plan.threads + 2) * sums;
}

/// Makes it a task on the batch that runs whole in each thread's first slice. Only one thread may
/// write a variable, so this returns the tasks that copy such results there.
std::vector<Task> repeat(Plan& plan, Task& task, const Split& batch, std::vector<bool>& is_own) {
  std::vector<Task> copies;
  for (TaskOperand& operand : task.operands) {
    operand.access = operand.written ? Access::partial : Access::whole;
    if (!operand.written) continue;
    if (plan.buffers[operand.buffer].address) {
      const BufferId variable = std::exchange(operand.buffer, plan.buffers.size());
      plan.buffers.push_back({.bytes = plan.buffers[variable].bytes});
      is_own.push_back(false);
      copies.push_back(copy_task(plan, operand.buffer, variable));
      copies.back().origins = task.origins;
    }
    plan.buffers[operand.buffer].copies = workers(batch, plan.threads);
    is_own[operand.buffer] = true;
  }
  task.split = batch;
  task.make_kernel = [make = std::move(task.make_kernel)](int64_t /*rows*/) {
    Kernel kernel = make(1);
    kernel.run = [run = std::move(kernel.run)](Slice slice) {
      slice.first = 0;
      slice.rows = 1;
      if (slice.opens) run(slice);
    };
    return kernel;
  };
  return copies;
}

}  // namespace

Plan repeat_tiny_tasks(Plan plan) {
  // Among ranks, a collective stands between each sum and its readers.
  if (plan.threads == 1 || std::ranges::any_of(plan.tasks, &Task::exchanges)) return plan;
  const std::vector<bool> chosen = tasks_to_repeat(plan);
  if (!has_short_stages(plan, chosen)) return plan;
  const Split batch = std::ranges::find_if(plan.tasks, takes_samples)->split;
  std::vector<bool> is_own(plan.buffers.size());
  std::vector<Task> tasks = std::exchange(plan.tasks, {});
  for (size_t index = 0; index < tasks.size(); ++index) {
    Task& task = tasks[index];
    std::vector<Task> copies;
    if (chosen[index]) copies = repeat(plan, task, batch, is_own);
    for (TaskOperand& operand : task.operands) {
      if (takes_samples(task) && operand.access == Access::whole && is_own[operand.buffer])
        operand.access = Access::partial;
    }
    plan.tasks.push_back(std::move(task));
    std::ranges::move(copies, std::back_inserter(plan.tasks));
  }
  return plan;
}

}  // namespace dagweft::onednn
