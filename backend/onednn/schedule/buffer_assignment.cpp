#include <dagweft/backend/onednn/schedule/buffer_assignment.hpp>

#include <algorithm>
#include <limits>

#include <dagweft/backend/onednn/memory/guards.hpp>
#include <dagweft/backend/planner.hpp>

namespace dagweft::onednn {
namespace {

constexpr int64_t forever = std::numeric_limits<int32_t>::max();

/// When a task runs. Threads are synchronized only at barriers, so the lifetimes of shared memory
/// are counted in stages, and those of a thread's own memory in tasks.
struct Moment {
  const Group* group;
  size_t task;
  int64_t stage;
  int64_t tick;
  int64_t group_start;

  int64_t group_end() const { return group_start + std::ssize(group->tasks) - 1; }
};

std::vector<Moment> timeline(const Schedule& schedule) {
  std::vector<Moment> moments;
  for (int64_t stage = 0; stage < std::ssize(schedule.stages); ++stage) {
    for (const Group& group : schedule.stages[stage].groups) {
      const int64_t start = std::ssize(moments);
      for (const size_t task : group.tasks) {
        moments.push_back({&group, task, stage, std::ssize(moments), start});
      }
    }
  }
  return moments;
}

struct Usage {
  const Moment* first = nullptr;
  const Moment* last = nullptr;
  bool own_rows = true;  ///< No thread ever touches rows that another does.
  bool is_output = false;
};

bool same_owners(const Group& a, const Group& b) {
  return a.split == b.split && a.thread == b.thread;
}

std::vector<Usage> find_usage(const Plan& plan, const std::vector<Moment>& moments) {
  std::vector<Usage> usage(plan.buffers.size());
  for (const Moment& moment : moments) {
    for (const TaskOperand& operand : plan.tasks[moment.task].operands) {
      Usage& use = usage[operand.buffer];
      if (!use.first) use.first = &moment;
      use.last = &moment;
      use.own_rows &=
          operand.access == Access::sliced && same_owners(*use.first->group, *moment.group);
    }
  }
  for (const BufferId output : plan.outputs) usage[output].is_output = true;
  return usage;
}

Scope scope_of(const Plan& plan, const Usage& use) {
  const bool from_setup = plan.tasks[use.first->task].setup;
  if (from_setup && (use.is_output || !plan.tasks[use.last->task].setup)) return Scope::kept;
  if (use.is_output || !use.own_rows || use.first->stage != use.last->stage) return Scope::global;
  return use.first->group == use.last->group ? Scope::slice : Scope::per_thread;
}

Lifetime lifetime_of(const Plan& plan, const Buffer& buffer, const Usage& use, Scope scope) {
  const Group& group = *use.first->group;
  const int64_t row_bytes = buffer.bytes / group.split.extent;
  const int64_t whole = copy_spacing(buffer) * buffer.copies;
  const int64_t share = (group.split.extent + plan.threads - 1) / plan.threads;
  const int64_t round = (share + group.rounds - 1) / group.rounds;
  switch (scope) {
    case Scope::slice: return {row_bytes * group.slice_rows, use.first->tick, use.last->tick};
    case Scope::per_thread:
      return {row_bytes * round, use.first->group_start, use.last->group_end()};
    case Scope::global: return {whole, use.first->stage, use.is_output ? forever : use.last->stage};
    default: return {whole, 0, forever};
  }
}

/// Lifetimes to be placed together, and where to put their offsets.
class Region {
 public:
  void add(const Lifetime& lifetime, int64_t& offset) {
    lifetimes_.push_back(lifetime);
    offsets_.push_back(&offset);
  }

  Placement settle(bool reuse) {
    if (!reuse) {
      for (Lifetime& lifetime : lifetimes_) lifetime = {lifetime.bytes + guard_bytes, 0, forever};
    }
    Placement placement = place(lifetimes_);
    for (size_t index = 0; index < offsets_.size(); ++index) {
      *offsets_[index] = placement.offsets[index];
    }
    return placement;
  }

  /// The guards of a region that was placed without reuse, given its start.
  void list_guards(int64_t start, std::vector<int64_t>& guards) const {
    for (size_t index = 0; index < offsets_.size(); ++index) {
      guards.push_back(start + *offsets_[index] + lifetimes_[index].bytes - guard_bytes);
    }
  }

 private:
  std::vector<Lifetime> lifetimes_;
  std::vector<int64_t*> offsets_;
};

}  // namespace

int64_t copy_spacing(const Buffer& buffer) { return round_up(buffer.bytes, cache_line_bytes); }

Memory plan_memory(const Plan& plan, const Schedule& schedule,
                   const std::vector<int64_t>& scratch_bytes, bool reuse) {
  const std::vector<Moment> moments = timeline(schedule);
  const std::vector<Usage> usage = find_usage(plan, moments);
  Memory memory{
      .buffers = std::vector<BufferAssignment>(plan.buffers.size(), {.scope = Scope::external}),
      .scratch = std::vector<int64_t>(plan.tasks.size())};
  Region shared;
  Region own;
  for (BufferId id = 0; id < plan.buffers.size(); ++id) {
    const Usage& use = usage[id];
    if (plan.buffers[id].address || !use.first) continue;
    const Scope scope = scope_of(plan, use);
    const Lifetime lifetime = lifetime_of(plan, plan.buffers[id], use, scope);
    memory.buffers[id] = {
        .scope = scope,
        .bytes = lifetime.bytes,
        .last_task = use.last->task,
        .last_stage = static_cast<size_t>(use.is_output ? forever : use.last->stage)};
    if (scope == Scope::kept) {
      memory.kept_bytes += lifetime.bytes;
    } else {
      (scope == Scope::global ? shared : own).add(lifetime, memory.buffers[id].offset);
    }
  }
  for (const Moment& moment : moments) {
    if (scratch_bytes[moment.task] == 0) continue;
    own.add({scratch_bytes[moment.task], moment.tick, moment.tick}, memory.scratch[moment.task]);
  }

  const Placement common = shared.settle(reuse);
  const Placement each = own.settle(reuse);
  memory.shared_bytes = common.bytes;
  memory.thread_bytes = each.bytes;
  memory.lower_bound = common.lower_bound + plan.threads * each.lower_bound;
  if (reuse) return memory;
  shared.list_guards(0, memory.guards);
  for (int thread = 0; thread < plan.threads; ++thread) {
    own.list_guards(common.bytes + thread * each.bytes, memory.guards);
  }
  return memory;
}

}  // namespace dagweft::onednn
