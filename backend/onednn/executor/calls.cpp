#include <dagweft/backend/onednn/executor/calls.hpp>

#include <algorithm>
#include <set>

namespace dagweft::onednn {
namespace {

std::set<int64_t> slice_lengths(const Group& group, int lanes) {
  std::set<int64_t> lengths;
  for (int lane = 0; lane < lanes; ++lane) {
    const Rows share = share_of(group, lane, lanes);
    for (int64_t round = 0; round < group.rounds; ++round) {
      for (const Rows slice : slices_of(group, round_of(group, share, round)))
        lengths.insert(slice.count);
    }
  }
  return lengths;
}

bool has_partial_result(const Task& task) {
  return std::ranges::any_of(task.operands, [](const TaskOperand& operand) {
    return operand.access == Access::partial && operand.written;
  });
}

void bind_round(const Group& group, int lane, int64_t round, const Kernels& kernels,
                const Addresses& addresses, Lane& pieces) {
  const Plan& plan = addresses.plan;
  const Rows share = share_of(group, lane, plan.threads);
  const Rows part = round_of(group, share, round);
  const int64_t earlier = std::ssize(pieces);
  for (const Rows rows : slices_of(group, part)) {
    Piece& piece = pieces.emplace_back(Piece{.after = earlier});
    for (const size_t index : group.tasks) {
      const Task& task = plan.tasks[index];
      KernelCall& call = piece.calls.emplace_back(
          KernelCall{.kernel = &kernels[index].at(rows.count),
                     .task = index,
                     .is_ordered = rows.count < part.count && has_partial_result(task)});
      for (const TaskOperand& operand : task.operands)
        call.operands.push_back(addresses.of(operand, group, lane, part, rows));
      call.slice = {.first = rows.first,
                    .rows = rows.count,
                    .thread = lane,
                    .opens = rows.first == share.first,
                    .operands = call.operands.data(),
                    .scratch = addresses.own(lane) + addresses.memory.scratch[index]};
      piece.needs_caller |= task.exchanges;
    }
  }
}

/// Hands each part of a large buffer that a lane touches to the last call before it that
/// prefetches. Loops that would wait for main memory then find their operands in the cache.
void assign_prefetches(const Addresses& addresses, Lane& lane) {
  KernelCall* prefetcher = nullptr;
  for (Piece& piece : lane) {
    std::set<BufferId> cached;
    for (KernelCall& call : piece.calls) {
      const Task& task = addresses.plan.tasks[call.task];
      for (size_t index = 0; index < task.operands.size(); ++index) {
        const auto [buffer, access, written] = task.operands[index];
        // A kernel writes its results after its arithmetic, so it has time to prefetch them itself.
        KernelCall* taker = written && call.kernel->prefetches ? &call : prefetcher;
        if (!cached.insert(buffer).second || !taker || access != Access::sliced ||
            addresses.memory.buffers[buffer].scope == Scope::slice)
          continue;
        taker->upcoming.emplace_back(
            call.slice.bytes(index),
            addresses.plan.buffers[buffer].bytes / task.split.extent * call.slice.rows);
        taker->slice.upcoming = taker->upcoming;
      }
      if (call.kernel->prefetches) prefetcher = &call;
    }
  }
}

std::vector<Lane> bind_lanes(const std::vector<const Group*>& groups, const Kernels& kernels,
                             const Addresses& addresses) {
  int64_t rounds = 1;
  for (const Group* group : groups) rounds = std::max(rounds, group->rounds);
  std::vector<Lane> lanes(addresses.plan.threads);
  for (int lane = 0; lane < std::ssize(lanes); ++lane) {
    for (int64_t round = 0; round < rounds; ++round) {
      for (const Group* group : groups)
        bind_round(*group, lane, round, kernels, addresses, lanes[lane]);
    }
    assign_prefetches(addresses, lanes[lane]);
  }
  return lanes;
}

}  // namespace

Kernels make_kernels(const Plan& plan, const Schedule& schedule) {
  Kernels kernels(plan.tasks.size());
  for (const Stage& stage : schedule.stages) {
    for (const Group& group : stage.groups) {
      const std::set<int64_t> lengths = slice_lengths(group, plan.threads);
      for (const size_t task : group.tasks) {
        for (const int64_t length : lengths)
          kernels[task][length] = plan.tasks[task].make_kernel(length);
      }
    }
  }
  return kernels;
}

std::byte* Addresses::of(const TaskOperand& operand, const Group& group, int lane, Rows round,
                         Rows slice) const {
  const Buffer& buffer = plan.buffers[operand.buffer];
  const BufferAssignment& assignment = memory.buffers[operand.buffer];
  const int64_t row_bytes = buffer.bytes / group.split.extent;
  int64_t offset = assignment.offset;
  if (operand.access == Access::sliced) offset += slice.first * row_bytes;
  if (operand.access == Access::partial) offset += (lane - group.thread) * copy_spacing(buffer);

  switch (assignment.scope) {
    case Scope::external: return buffer.address + offset;
    case Scope::kept: return setup.address(operand.buffer) + offset;
    case Scope::global: return arena + offset;
    case Scope::per_thread: return own(lane) + (offset - round.first * row_bytes);
    case Scope::slice: return own(lane) + assignment.offset;
  }
  return nullptr;
}

void bind_stage(const Schedule& schedule, size_t stage, const Kernels& kernels,
                const Addresses& addresses, std::vector<Section>& sections) {
  std::vector<const Group*> groups;
  for (const Group& group : schedule.stages[stage].groups) {
    // A task of several turns has only whole operands, so nothing in its stage depends on it.
    const int64_t turns = addresses.plan.tasks[group.tasks[0]].turns;
    if (turns == 1) {
      groups.push_back(&group);
    } else {
      sections.push_back({stage, turns, bind_lanes({&group}, kernels, addresses)});
    }
  }
  if (!groups.empty()) sections.push_back({stage, 1, bind_lanes(groups, kernels, addresses)});
}

Slice moved_to(int thread, Scope least_scope, const KernelCall& call, const Addresses& addresses,
               std::vector<void*>& operands) {
  const int64_t shift = addresses.own(thread) - addresses.own(call.slice.thread);
  operands = call.operands;
  for (size_t index = 0; index < operands.size(); ++index) {
    const BufferId buffer = addresses.plan.tasks[call.task].operands[index].buffer;
    if (addresses.memory.buffers[buffer].scope >= least_scope)
      operands[index] = static_cast<std::byte*>(operands[index]) + shift;
  }
  Slice slice = call.slice;
  slice.thread = thread;
  slice.operands = operands.data();
  slice.scratch = static_cast<std::byte*>(slice.scratch) + shift;
  return slice;
}

}  // namespace dagweft::onednn
