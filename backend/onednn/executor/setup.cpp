#include <dagweft/backend/onednn/executor/setup.hpp>

#include <algorithm>

#include <dagweft/backend/planner.hpp>

namespace dagweft::onednn {

Setup::Setup(const Plan& plan, const Memory& memory, const Variables& variables,
             SharedBuffers& shared)
    : plan_(plan), variables_(variables), kept_(plan.buffers.size()) {
  std::erase_if(shared, [](const auto& entry) { return entry.second.expired(); });
  std::map<BufferId, int64_t> offsets;
  int64_t bytes = 0;
  for (BufferId id = 0; id < kept_.size(); ++id) {
    if (memory.buffers[id].scope != Scope::kept) continue;
    const std::string& contents = plan.buffers[id].contents;
    if (const auto found = shared.find(contents); found != shared.end()) {
      kept_[id] = found->second.lock();
      continue;
    }
    kept_[id] = std::make_shared<KeptBuffer>();
    offsets[id] = bytes;
    bytes += round_up(memory.buffers[id].bytes, cache_line_bytes);
  }
  if (offsets.empty()) return;
  const Pages block(bytes);
  for (const auto [id, offset] : offsets) {
    *kept_[id] = {block, block.data() + offset};
    if (!plan.buffers[id].contents.empty()) shared.emplace(plan.buffers[id].contents, kept_[id]);
  }
}

std::vector<uint64_t> Setup::last_changes() const {
  std::vector<uint64_t> changes(kept_.size(), Variables::first_revision);
  for (const Task& task : plan_.tasks) {
    if (!task.setup) continue;
    uint64_t last = Variables::first_revision;
    for (const TaskOperand& operand : task.operands) {
      const Buffer& buffer = plan_.buffers[operand.buffer];
      const bool is_variable = buffer.address && !buffer.contents.empty();
      last = std::max(
          last, is_variable ? variables_.at(buffer.contents).revision : changes[operand.buffer]);
    }
    for (const TaskOperand& operand : task.operands) {
      if (operand.written) changes[operand.buffer] = last;
    }
  }
  return changes;
}

std::vector<bool> Setup::stale_tasks() const {
  const std::vector<uint64_t> changes = last_changes();
  std::vector<bool> wanted(kept_.size());
  for (BufferId id = 0; id < kept_.size(); ++id) {
    wanted[id] = kept_[id] && kept_[id]->revision < changes[id];
  }
  const auto is_wanted = [&](const TaskOperand& one) { return one.written && wanted[one.buffer]; };
  std::vector<bool> stale(plan_.tasks.size());
  for (size_t index = stale.size(); index-- > 0;) {
    const Task& task = plan_.tasks[index];
    if (!task.setup || std::ranges::none_of(task.operands, is_wanted)) continue;
    stale[index] = true;
    // What the setup does not keep is gone since it last ran.
    for (const TaskOperand& operand : task.operands) {
      if (!kept_[operand.buffer]) wanted[operand.buffer] = true;
    }
  }
  return stale;
}

void Setup::mark_up_to_date() {
  for (const std::shared_ptr<KeptBuffer>& buffer : kept_) {
    if (buffer) buffer->revision = variables_.revision();
  }
}

}  // namespace dagweft::onednn
