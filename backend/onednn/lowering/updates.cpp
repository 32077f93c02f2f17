#include <dagweft/backend/onednn/lowering/updates.hpp>

#include <algorithm>
#include <cstring>
#include <numeric>

namespace dagweft::onednn {

Task copy_task(const Plan& plan, BufferId source, BufferId target) {
  const auto copy = [bytes = plan.buffers[source].bytes](const Slice& slice) {
    std::memcpy(slice.operands[1], slice.operands[0], bytes);
  };
  return {.name = "copy",
          .operands = {{source}, {target, Access::sliced, true}},
          .make_kernel = [=](int64_t) { return Kernel{copy, 0, "memcpy"}; }};
}

void assign_variables(Plan& plan, const Replacements& replacements) {
  std::vector<size_t> writer(plan.buffers.size());
  std::vector<std::optional<size_t>> last_reader(plan.buffers.size());
  for (size_t index = 0; index < plan.tasks.size(); ++index) {
    for (const TaskOperand& operand : plan.tasks[index].operands) {
      if (operand.written) writer[operand.buffer] = index;
      if (!operand.written) last_reader[operand.buffer] = index;
    }
  }

  std::vector<BufferId> renamed(plan.buffers.size());
  std::iota(renamed.begin(), renamed.end(), 0);
  for (const auto& [value, variable] : replacements) {
    const Task& task = plan.tasks[writer[value]];
    const bool in_place = last_reader[variable] == writer[value] &&
                          std::ranges::count(task.overwritable, variable) > 0;
    if (in_place || last_reader[variable] < writer[value]) {
      renamed[value] = variable;
      continue;
    }
    Task copy = copy_task(plan, value, variable);
    copy.origins = task.origins;
    plan.tasks.push_back(std::move(copy));
  }
  for (BufferId& output : plan.outputs) output = renamed[output];
  for (Task& task : plan.tasks) {
    for (TaskOperand& operand : task.operands) operand.buffer = renamed[operand.buffer];
  }
}

void mark_setup(Plan& plan) {
  std::vector<bool> varies(plan.buffers.size());
  for (const Task& task : plan.tasks) {
    for (const TaskOperand& operand : task.operands) {
      if (operand.written && plan.buffers[operand.buffer].address) varies[operand.buffer] = true;
    }
  }
  for (Task& task : plan.tasks) {
    const auto is_varying = [&](const TaskOperand& operand) { return varies[operand.buffer]; };
    task.setup = !task.feeds && !task.exchanges && std::ranges::none_of(task.operands, is_varying);
    for (const TaskOperand& operand : task.operands) {
      if (operand.written) varies[operand.buffer] = !task.setup;
    }
  }
}

}  // namespace dagweft::onednn
