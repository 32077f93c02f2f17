#include <dagweft/backend/onednn/executor/executor.hpp>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <ranges>
#include <utility>

#include <dagweft/backend/communicator.hpp>
#include <dagweft/backend/onednn/executor/runners.hpp>
#include <dagweft/backend/onednn/executor/threads.hpp>
#include <dagweft/backend/onednn/memory/guards.hpp>
#include <dagweft/backend/onednn/schedule/in_place.hpp>
#include <dagweft/backend/onednn/schedule/rounds.hpp>

namespace dagweft::onednn {
namespace {

/// With every bit set, a float is NaN and an index is out of range.
void poison(void* address, int64_t bytes) { std::memset(address, 0xff, bytes); }

std::vector<int64_t> scratch_bytes_of(const Kernels& kernels) {
  std::vector<int64_t> bytes(kernels.size());
  for (size_t task = 0; task < kernels.size(); ++task) {
    for (const Kernel& kernel : kernels[task] | std::views::values)
      bytes[task] = std::max(bytes[task], kernel.scratch_bytes);
  }
  return bytes;
}

/// Adds its time to the task's, unless `task_seconds` is empty.
void run_kernel(const KernelCall& call, const Slice& slice, std::span<double> task_seconds) {
  using Clock = std::chrono::steady_clock;
  if (task_seconds.empty()) return call.kernel->run(slice);
  const auto start = Clock::now();
  call.kernel->run(slice);
  task_seconds[call.task] += std::chrono::duration<double>(Clock::now() - start).count();
}

}  // namespace

Executor::Executor(Plan plan, const BackendOptions& options, const Variables& variables,
                   SharedBuffers& shared)
    : plan_(std::move(plan)),
      schedule_(schedule_in_rounds(plan_)),
      kernels_(make_kernels(plan_, schedule_)),
      threads_(options.split_small_work ? plan_.threads : running_threads(plan_.threads)),
      poison_(options.poison_dead_buffers),
      interleaving_seed_(options.interleaving_seed) {
  if (std::ranges::any_of(plan_.tasks, &Task::exchanges)) communicator_ = options.communicator;
  if (options.reuse_buffers) write_in_place(schedule_, plan_);
  memory_ = plan_memory(plan_, schedule_, scratch_bytes_of(kernels_), options.reuse_buffers);
  setup_.emplace(plan_, memory_, variables, shared);
}

int64_t Executor::arena_bytes() const {
  return memory_.shared_bytes + plan_.threads * memory_.thread_bytes;
}

std::vector<Section> Executor::bind_stages(size_t first, size_t last) const {
  std::vector<Section> sections;
  for (size_t stage = first; stage < last; ++stage) {
    bind_stage(schedule_, stage, kernels_, addresses(), sections);
    if (!poison_) continue;
    sections.push_back({.stage = stage, .lanes = std::vector<Lane>(plan_.threads)});
    sections.back().lanes[0].push_back({.calls = {{.ended_stage = stage}}});
  }
  return sections;
}

void Executor::bind(std::byte* arena) {
  if (std::exchange(arena_, arena) == arena) return;
  const int threads = static_cast<int>(threads_.size());
  setup_calls_.emplace(bind_stages(0, schedule_.setup_stages), plan_, threads);
  step_calls_.emplace(bind_stages(schedule_.setup_stages, schedule_.stages.size()), plan_, threads);
}

const std::byte* Executor::output(size_t index) const {
  return addresses().of({plan_.outputs[index], Access::whole}, {}, 0, {}, {});
}

void Executor::run_setup() {
  stale_ = setup_->stale_tasks();
  if (std::ranges::count(stale_, true) > 0) run(*setup_calls_, nullptr);
  setup_->mark_up_to_date();
}

void Executor::run(Dispatcher& calls, const Feed* feed) {
  if (calls.sections().empty()) return;
  if (poison_) poison(arena_, arena_bytes());
  raise_guards(arena_, memory_.guards);
  const RunCall run_one = [this, feed](const KernelCall& call, int thread, int64_t turn) {
    run_call(call, thread, turn, feed);
  };
  if (interleaving_seed_ == 0) {
    run_on_threads(calls, run_one);
  } else {
    run_interleaved(calls, interleaving_seed_++, run_one);
  }
  lower_guards(arena_, memory_.guards);
  if (!failed_) return;
  failed_ = false;
  std::rethrow_exception(failure_);
}

void Executor::run_call(const KernelCall& call, int thread, int64_t turn,
                        const Feed* feed) noexcept {
  if (!call.kernel) return poison_after(call.ended_stage);
  // After a failure only the collectives still run, since other ranks wait for them.
  if (failed_.load(std::memory_order_relaxed) && !plan_.tasks[call.task].exchanges) return;
  if (!feed && !stale_[call.task]) return;
  try {
    ThreadState& own = threads_[thread];
    Slice slice = thread == call.slice.thread
                      ? call.slice
                      : moved_to(thread, Scope::slice, call, addresses(), own.operands);
    slice.feed = feed;
    slice.turn = turn;
    run_kernel(call, slice, own.seconds);
    if (communicator_ && thread == 0) communicator_->progress();
    if (poison_) poison_after(call, slice);
  } catch (...) {
    if (!failed_.exchange(true)) failure_ = std::current_exception();
  }
}

void Executor::run_alone(size_t stage, int thread, const Feed& feed,
                         std::span<double> task_seconds) {
  for (const Section& section : step_calls_->sections()) {
    for (int64_t turn = 0; section.stage == stage && turn < section.turns; ++turn) {
      for (const Piece& piece : section.lanes[thread]) {
        for (const KernelCall& call : piece.calls) {
          if (!call.kernel) continue;
          Slice slice = moved_to(0, Scope::per_thread, call, addresses(), threads_[0].operands);
          slice.feed = &feed;
          slice.turn = turn;
          run_kernel(call, slice, task_seconds);
        }
      }
    }
  }
}

void Executor::poison_after(const KernelCall& call, const Slice& slice) const {
  const std::vector<TaskOperand>& operands = plan_.tasks[call.task].operands;
  for (size_t index = 0; index < operands.size(); ++index) {
    const BufferAssignment& assignment = memory_.buffers[operands[index].buffer];
    const bool dies = assignment.scope == Scope::slice && assignment.last_task == call.task;
    if (dies) poison(slice.operands[index], assignment.bytes);
  }
  poison(slice.scratch, call.kernel->scratch_bytes);
}

void Executor::poison_after(size_t stage) const {
  for (const BufferAssignment& assignment : memory_.buffers) {
    const bool dies = assignment.scope == Scope::global && assignment.last_stage == stage;
    if (dies) poison(arena_ + assignment.offset, assignment.bytes);
  }
}

void Executor::set_timing(bool on) {
  for (ThreadState& thread : threads_) thread.seconds.assign(on ? plan_.tasks.size() : 0, 0);
}

ProgramReport Executor::report(int timed_runs) const {
  ProgramReport report{.arena_bytes = arena_bytes() + memory_.kept_bytes,
                       .least_arena_bytes = memory_.lower_bound + memory_.kept_bytes,
                       .threads = plan_.threads};
  const auto add = [&](const Group& group, size_t stage) {
    for (const size_t index : group.tasks) {
      const Task& task = plan_.tasks[index];
      double seconds = 0;
      for (const ThreadState& thread : threads_)
        seconds += thread.seconds.empty() ? 0 : thread.seconds[index] / timed_runs;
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
