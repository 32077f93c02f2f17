#include <dagweft/backend/onednn/executor/setup.hpp>

#include <sys/mman.h>

#include <algorithm>

#include <dagweft/backend/planner.hpp>

namespace dagweft::onednn {
namespace {

/// By buffer, the name under which programs may share it; empty if they may not. A task with
/// several results would write all of them again for the sake of one, while another thread's
/// program may be reading the rest.
std::vector<std::string_view> shared_names(const Plan& plan) {
  std::vector<std::string_view> names;
  names.reserve(plan.buffers.size());
  for (const Buffer& buffer : plan.buffers) names.emplace_back(buffer.contents);
  for (const Task& task : plan.tasks) {
    if (std::ranges::count(task.operands, true, &TaskOperand::written) < 2) continue;
    for (const TaskOperand& operand : task.operands) {
      if (operand.written) names[operand.buffer] = {};
    }
  }
  return names;
}

/// A server has a program for each size and thread, and most keep only a few small constants. A
/// huge page for each would soon outweigh the weights.
Pages block_of(int64_t bytes) {
  constexpr int64_t half_a_huge_page = 1 << 20;
  Pages block(bytes);
  if (bytes < half_a_huge_page) madvise(block.data(), bytes, MADV_NOHUGEPAGE);
  return block;
}

}  // namespace

Setup::Setup(const Plan& plan, const Memory& memory, const Variables& variables,
             SharedBuffers& shared)
    : plan_(plan), variables_(variables), kept_(plan.buffers.size()) {
  std::erase_if(shared, [](const auto& entry) { return entry.second.expired(); });
  const std::vector<std::string_view> names = shared_names(plan);
  std::map<BufferId, int64_t> offsets;
  int64_t bytes = 0;
  for (BufferId id = 0; id < kept_.size(); ++id) {
    if (memory.buffers[id].scope != Scope::kept) continue;
    // Another thread may drop a buffer's last user at any time.
    if (const auto found = shared.find(names[id]); found != shared.end())
      kept_[id] = found->second.lock();
    if (kept_[id]) continue;
    kept_[id] = std::make_shared<KeptBuffer>();
    offsets[id] = bytes;
    bytes += round_up(memory.buffers[id].bytes, cache_line_bytes);
  }
  if (offsets.empty()) return;
  const Pages block = block_of(bytes);
  for (const auto [id, offset] : offsets) {
    *kept_[id] = {block, block.data() + offset};
    if (!names[id].empty()) shared[std::string(names[id])] = kept_[id];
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
