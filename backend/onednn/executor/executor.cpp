#include <dagweft/backend/onednn/executor/executor.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <set>
#include <utility>

#include <dagweft/backend/communicator.hpp>
#include <dagweft/backend/onednn/executor/threads.hpp>
#include <dagweft/backend/onednn/memory/guards.hpp>
#include <dagweft/support/diagnostic.hpp>
#include <dagweft/support/memory.hpp>
#include <dagweft/support/thread_pool.hpp>

namespace dagweft::onednn {
namespace {

/// With every bit set, a float is NaN and an index is out of range.
void poison(void* address, int64_t bytes) { std::memset(address, 0xff, bytes); }

Error threads_refused(int threads, const ThreadPool::StartError& error) {
  // The system reports too many threads and a lack of memory for a stack with the same error code.
  const std::string cause = has_mapping_limit() ? out_of_memory_message() : error.code().message();
  return Error(Code::execution, fmt::format("cannot start {} threads: {}", threads, cause), {},
               "use fewer threads, or raise the limits on memory and processes");
}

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

}  // namespace

Executor::Executor(Plan plan, const BackendOptions& options, const Variables& variables,
                   SharedBuffers& shared)
    : plan_(std::move(plan)),
      schedule_(schedule_in_rounds(plan_)),
      kernels_(plan_.tasks.size()),
      poison_(options.poison_dead_buffers),
      stage_barrier_(plan_.threads) {
  if (std::ranges::any_of(plan_.tasks, &Task::exchanges)) communicator_ = options.communicator;
  std::vector<int64_t> scratch_bytes(plan_.tasks.size());
  for (const Stage& stage : schedule_.stages) {
    for (const Group& group : stage.groups) make_kernels(group, scratch_bytes);
  }
  memory_ = plan_memory(plan_, schedule_, scratch_bytes, options.reuse_buffers);
  setup_.emplace(plan_, memory_, variables, shared);
}

void Executor::make_kernels(const Group& group, std::vector<int64_t>& scratch_bytes) {
  for (const size_t task : group.tasks) {
    if (plan_.tasks[task].synchronizes)
      task_barriers_.try_emplace(task, workers(group.split, plan_.threads));
  }
  std::set<int64_t> lengths;
  for (int thread = 0; thread < plan_.threads; ++thread) {
    const Rows share = share_of(group, thread, plan_.threads);
    for (int64_t round = 0; round < group.rounds; ++round) {
      for (const Rows slice : slices_of(group, round_of(group, share, round)))
        lengths.insert(slice.count);
    }
  }
  for (const size_t task : group.tasks) {
    for (const int64_t length : lengths) {
      const Kernel& kernel = kernels_[task][length] = plan_.tasks[task].make_kernel(length);
      scratch_bytes[task] = std::max(scratch_bytes[task], kernel.scratch_bytes);
    }
  }
}

int64_t Executor::arena_bytes() const {
  return memory_.shared_bytes + plan_.threads * memory_.thread_bytes;
}

std::byte* Executor::address(const TaskOperand& operand, const Group& group, int thread, Rows round,
                             Rows slice) const {
  const Buffer& buffer = plan_.buffers[operand.buffer];
  const BufferAssignment& assignment = memory_.buffers[operand.buffer];
  const int64_t row_bytes = buffer.bytes / group.split.extent;
  int64_t offset = assignment.offset;
  if (operand.access == Access::sliced) offset += slice.first * row_bytes;
  if (operand.access == Access::partial) offset += (thread - group.thread) * copy_spacing(buffer);

  std::byte* own = arena_ + memory_.shared_bytes + thread * memory_.thread_bytes;
  switch (assignment.scope) {
    case Scope::external: return buffer.address + offset;
    case Scope::kept: return setup_->address(operand.buffer) + offset;
    case Scope::global: return arena_ + offset;
    case Scope::per_thread: return own + (offset - round.first * row_bytes);
    case Scope::slice: return own + assignment.offset;
  }
  return nullptr;
}

void Executor::bind_round(const Group& group, int thread, int64_t round, Calls& calls) {
  const Rows share = share_of(group, thread, plan_.threads);
  const Rows part = round_of(group, share, round);
  std::byte* scratch = arena_ + memory_.shared_bytes + thread * memory_.thread_bytes;
  for (const Rows rows : slices_of(group, part)) {
    for (const size_t task : group.tasks) {
      Call call{.kernel = &kernels_[task].at(rows.count), .task = task};
      for (const TaskOperand& operand : plan_.tasks[task].operands) {
        call.operands.push_back(address(operand, group, thread, part, rows));
      }
      call.slice = {.first = rows.first,
                    .rows = rows.count,
                    .thread = thread,
                    .opens = rows.first == share.first,
                    .operands = call.operands.data(),
                    .scratch = scratch + memory_.scratch[task]};
      if (plan_.tasks[task].synchronizes) call.slice.barrier = &task_barriers_.at(task);
      calls.push_back(std::move(call));
    }
  }
}

Executor::Calls Executor::bind_calls(const std::vector<Group>& groups, int thread) {
  int64_t rounds = 1;
  for (const Group& group : groups) rounds = std::max(rounds, group.rounds);
  Calls calls;
  for (int64_t round = 0; round < rounds; ++round) {
    for (const Group& group : groups) bind_round(group, thread, round, calls);
  }
  return calls;
}

void Executor::bind(std::byte* arena) {
  if (std::exchange(arena_, arena) == arena) return;
  calls_.clear();
  for (const Stage& stage : schedule_.stages) {
    std::vector<Calls>& threads = calls_.emplace_back();
    for (int thread = 0; thread < plan_.threads; ++thread) {
      threads.push_back(bind_calls(stage.groups, thread));
    }
  }
}

const std::byte* Executor::output(size_t index) const {
  return address({plan_.outputs[index], Access::whole}, {}, 0, {}, {});
}

void Executor::run_setup() {
  stale_ = setup_->stale_tasks();
  if (std::ranges::count(stale_, true) > 0) run_stages(0, schedule_.setup_stages, nullptr);
  setup_->mark_up_to_date();
}

void Executor::run_stages(size_t first, size_t last, const Feed* feed) {
  if (first == last) return;
  if (poison_) poison(arena_, arena_bytes());
  raise_guards(arena_, memory_.guards);
  try {
    ThreadPool::shared().run(plan_.threads,
                             [&](int thread) { run_thread(thread, first, last, feed); });
  } catch (const ThreadPool::StartError& error) {
    lower_guards(arena_, memory_.guards);
    throw threads_refused(plan_.threads, error);
  }
  lower_guards(arena_, memory_.guards);
  if (!failed_) return;
  failed_ = false;
  for (auto& [task, barrier] : task_barriers_) barrier.reset();
  std::rethrow_exception(failure_);
}

void Executor::run_thread(int thread, size_t first, size_t last, const Feed* feed) noexcept {
  const SerialOneDnn serial;
  const KernelFloatMode float_mode;
  for (size_t stage = first; stage < last; ++stage) {
    run_calls(calls_[stage][thread], feed);
    if (plan_.threads > 1 && (stage + 1 < last || poison_)) stage_barrier_.wait();
    if (!poison_) continue;
    if (thread == 0) poison_after(stage);
    stage_barrier_.wait();
  }
}

// After a failure threads still meet at each barrier, but start no later stage. They still run the
// collectives, since other ranks wait for them.
void Executor::run_calls(Calls& calls, const Feed* feed) noexcept {
  using Clock = std::chrono::steady_clock;
  bool failed = failed_.load(std::memory_order_relaxed);
  for (Call& call : calls) {
    if (failed && !plan_.tasks[call.task].exchanges) continue;
    if (!feed && !stale_[call.task]) continue;
    try {
      const auto start = seconds_.empty() ? Clock::time_point() : Clock::now();
      call.slice.feed = feed;
      call.kernel->run(call.slice);
      if (communicator_ && call.slice.thread == 0) communicator_->progress();
      if (poison_) poison_after(call);
      if (seconds_.empty()) continue;
      const std::chrono::duration<double> elapsed = Clock::now() - start;
      seconds_[call.slice.thread][call.task] += elapsed.count();
    } catch (...) {
      failed = true;
      record_failure();
    }
  }
}

void Executor::run_alone(size_t stage, int thread, const Feed& feed,
                         std::span<double> task_seconds) {
  using Clock = std::chrono::steady_clock;
  const int64_t shift = thread * memory_.thread_bytes;
  Barrier alone(1);
  std::vector<void*> operands;
  for (const Call& call : calls_[stage][thread]) {
    operands = call.operands;
    for (size_t index = 0; index < operands.size(); ++index) {
      const Scope scope = memory_.buffers[plan_.tasks[call.task].operands[index].buffer].scope;
      if (scope == Scope::per_thread || scope == Scope::slice)
        operands[index] = static_cast<std::byte*>(operands[index]) - shift;
    }
    Slice slice = call.slice;
    slice.operands = operands.data();
    slice.scratch = static_cast<std::byte*>(slice.scratch) - shift;
    slice.feed = &feed;
    slice.barrier = &alone;
    const auto start = Clock::now();
    call.kernel->run(slice);
    task_seconds[call.task] += std::chrono::duration<double>(Clock::now() - start).count();
  }
}

void Executor::record_failure() noexcept {
  if (!failed_.exchange(true)) failure_ = std::current_exception();
  for (auto& [task, barrier] : task_barriers_) barrier.cancel();
}

void Executor::poison_after(const Call& call) const {
  const std::vector<TaskOperand>& operands = plan_.tasks[call.task].operands;
  for (size_t index = 0; index < operands.size(); ++index) {
    const BufferAssignment& assignment = memory_.buffers[operands[index].buffer];
    const bool dies = assignment.scope == Scope::slice && assignment.last_task == call.task;
    if (dies) poison(call.operands[index], assignment.bytes);
  }
  poison(call.slice.scratch, call.kernel->scratch_bytes);
}

void Executor::poison_after(size_t stage) const {
  for (const BufferAssignment& assignment : memory_.buffers) {
    const bool dies = assignment.scope == Scope::global && assignment.last_stage == stage;
    if (dies) poison(arena_ + assignment.offset, assignment.bytes);
  }
}

void Executor::set_timing(bool on) {
  seconds_.assign(on ? plan_.threads : 0, std::vector<double>(plan_.tasks.size()));
}

ProgramReport Executor::report(int timed_runs) const {
  ProgramReport report{.arena_bytes = arena_bytes() + memory_.kept_bytes,
                       .least_arena_bytes = memory_.lower_bound + memory_.kept_bytes,
                       .threads = plan_.threads};
  const auto add = [&](const Group& group, size_t stage) {
    for (const size_t index : group.tasks) {
      const Task& task = plan_.tasks[index];
      double seconds = 0;
      for (const std::vector<double>& thread : seconds_) seconds += thread[index] / timed_runs;
      report.kernels.push_back({.name = task.name,
                                .implementation = kernels_[index].rbegin()->second.implementation,
                                .origins = task.origins,
                                .layout = task.layout,
                                .stage = static_cast<int>(stage - schedule_.setup_stages),
                                .flops = task.flops,
                                .seconds = seconds / plan_.threads});
    }
  };
  for (size_t stage = schedule_.setup_stages; stage < schedule_.stages.size(); ++stage) {
    for (const Group& group : schedule_.stages[stage].groups) add(group, stage);
  }
  for (const Buffer& buffer : plan_.buffers) {
    if (buffer.address) report.variable_bytes += buffer.bytes;
  }
  return report;
}

}  // namespace dagweft::onednn
