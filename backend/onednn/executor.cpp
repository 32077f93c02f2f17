#include <dagweft/backend/onednn/executor.hpp>

#include <omp.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <utility>

#include <dagweft/backend/communicator.hpp>
#include <dagweft/backend/onednn/guards.hpp>

namespace dagweft::onednn {
namespace {

bool is_library(const Group& group) { return group.split.kind == Split::Kind::library; }

/// All ones is NaN as a float, and out of range as an index.
void poison(void* address, int64_t bytes) { std::memset(address, 0xff, bytes); }

void on_each_thread(int threads, void (*action)()) {
#pragma omp parallel num_threads(threads)
  action();
}

}  // namespace

Executor::Executor(Plan plan, const BackendOptions& options, Crew& crew)
    : plan_(std::move(plan)),
      schedule_(schedule(plan_)),
      kernels_(plan_.tasks.size()),
      poison_(options.poison_dead_buffers),
      crew_(crew) {
  if (std::ranges::any_of(plan_.tasks, &Task::exchanges)) communicator_ = options.communicator;
  std::vector<int64_t> scratch_bytes(plan_.tasks.size());
  for (const Stage& stage : schedule_.stages) {
    for (const Group& group : stage.library) make_kernels(group, scratch_bytes);
    for (const Group& group : stage.groups) make_kernels(group, scratch_bytes);
  }
  memory_ = plan_memory(plan_, schedule_, scratch_bytes, options.reuse_buffers);
  if (memory_.kept_bytes > 0) kept_ = Pages(memory_.kept_bytes);
}

void Executor::make_kernels(const Group& group, std::vector<int64_t>& scratch_bytes) {
  const ThreadCount count(is_library(group) ? plan_.threads : 1);
  for (int thread = 0; thread < plan_.threads; ++thread) {
    for (const Rows slice : slices_of(group, share_of(group, thread, plan_.threads))) {
      for (const size_t task : group.tasks) {
        Kernel& kernel = kernels_[task][slice.count];
        if (!kernel.run) kernel = plan_.tasks[task].make_kernel(slice.count);
        scratch_bytes[task] = std::max(scratch_bytes[task], kernel.scratch_bytes);
      }
    }
  }
}

int64_t Executor::arena_bytes() const {
  return memory_.shared_bytes + plan_.threads * memory_.thread_bytes;
}

std::byte* Executor::address(const Operand& operand, const Group& group, int thread,
                             Rows slice) const {
  const Buffer& buffer = plan_.buffers[operand.buffer];
  const Home& home = memory_.buffers[operand.buffer];
  const int64_t row_bytes = buffer.bytes / group.split.extent;
  int64_t offset = home.offset;
  if (operand.access == Access::sliced) offset += slice.first * row_bytes;
  if (operand.access == Access::partial) offset += (thread - group.thread) * copy_spacing(buffer);

  std::byte* own = arena_ + memory_.shared_bytes + thread * memory_.thread_bytes;
  switch (home.scope) {
    case Scope::external: return buffer.address + offset;
    case Scope::kept: return kept_.data() + offset;
    case Scope::shared: return arena_ + offset;
    case Scope::share:
      return own + (offset - share_of(group, thread, plan_.threads).first * row_bytes);
    case Scope::slice: return own + home.offset;
  }
  return nullptr;
}

Executor::Calls Executor::bind_calls(const std::vector<Group>& groups, int thread) const {
  Calls calls;
  for (const Group& group : groups) {
    const Rows share = share_of(group, thread, plan_.threads);
    std::byte* scratch = arena_;
    if (!is_library(group)) scratch += memory_.shared_bytes + thread * memory_.thread_bytes;
    for (const Rows rows : slices_of(group, share)) {
      for (const size_t task : group.tasks) {
        Call call{.kernel = &kernels_[task].at(rows.count), .task = task};
        for (const Operand& operand : plan_.tasks[task].operands) {
          call.operands.push_back(address(operand, group, thread, rows));
        }
        call.slice = {.first = rows.first,
                      .rows = rows.count,
                      .thread = thread,
                      .opens = rows.first == share.first,
                      .operands = call.operands.data(),
                      .scratch = scratch + memory_.scratch[task]};
        calls.push_back(std::move(call));
      }
    }
  }
  return calls;
}

void Executor::bind(std::byte* arena) {
  if (std::exchange(arena_, arena) == arena) return;
  stages_.clear();
  for (const Stage& stage : schedule_.stages) {
    BoundStage& bound = stages_.emplace_back(bind_calls(stage.library, 0));
    for (int thread = 0; thread < plan_.threads; ++thread) {
      bound.threads.push_back(bind_calls(stage.groups, thread));
    }
  }
}

const std::byte* Executor::output(size_t index) const {
  return address({plan_.outputs[index], Access::whole}, {}, 0, {});
}

void Executor::run_stages(size_t first, size_t last, const Feed* feed) {
  const auto has_library = [](const BoundStage& stage) { return !stage.library.empty(); };
  const auto next_library = [&](size_t from) -> size_t {
    return std::find_if(stages_.begin() + from, stages_.begin() + last, has_library) -
           stages_.begin();
  };
  const bool lends_threads = next_library(first) != last;
  const ThreadCount count(plan_.threads);
  if (poison_) poison(arena_, arena_bytes());
  raise_guards(arena_, memory_.guards);

  if (lends_threads) on_each_thread(plan_.threads, flush_denormals);
  while (first < last) {
    const size_t end = next_library(first + 1);
    run_calls(stages_[first].library, feed);
    // A crew would contend with OpenMP's spinning threads, or inherit the one core that it binds us
    // to.
    run_region(first, end, feed, lends_threads || omp_get_proc_bind() != omp_proc_bind_false);
    first = end;
  }
  if (lends_threads) on_each_thread(plan_.threads, restore_denormals);
  lower_guards(arena_, memory_.guards);
  if (failed_) {
    failed_ = false;
    std::rethrow_exception(failure_);
  }
}

void Executor::run_region(size_t first, size_t last, const Feed* feed, bool in_openmp) {
  // A team that is smaller than planned takes turns at the planned threads' shares.
  const auto work = [&](int member, int team) {
    // Outside OpenMP's region, a primitive would otherwise start threads of its own.
    const ThreadCount alone(1);
    flush_denormals();
    for (size_t stage = first; stage < last; ++stage) {
      for (int thread = member; thread < plan_.threads; thread += team) {
        run_calls(stages_[stage].threads[thread], feed);
      }
      if (team > 1 && (stage + 1 < last || poison_)) barrier_.wait(team);
      if (!poison_) continue;
      if (member == 0) poison_after(stage);
      barrier_.wait(team);
    }
    restore_denormals();
  };
  if (plan_.threads == 1) return work(0, 1);
  if (!in_openmp) return crew_.run(plan_.threads, [&](int member) { work(member, plan_.threads); });
#pragma omp parallel num_threads(plan_.threads)
  work(omp_get_thread_num(), omp_get_num_threads());
}

// After a failure threads still meet at each barrier, but start no later stage. They go through
// with the collectives, since other ranks wait in them.
void Executor::run_calls(Calls& calls, const Feed* feed) noexcept {
  using Clock = std::chrono::steady_clock;
  bool failed = failed_.load(std::memory_order_relaxed);
  for (Call& call : calls) {
    if (failed && !plan_.tasks[call.task].exchanges) continue;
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
      if (!failed_.exchange(true)) failure_ = std::current_exception();
    }
  }
}

void Executor::poison_after(const Call& call) const {
  const std::vector<Operand>& operands = plan_.tasks[call.task].operands;
  for (size_t index = 0; index < operands.size(); ++index) {
    const Home& home = memory_.buffers[operands[index].buffer];
    const bool dies = home.scope == Scope::slice && home.last_task == call.task;
    if (dies) poison(call.operands[index], home.bytes);
  }
  poison(call.slice.scratch, call.kernel->scratch_bytes);
}

void Executor::poison_after(size_t stage) const {
  for (const Home& home : memory_.buffers) {
    const bool dies = home.scope == Scope::shared && home.last_stage == stage;
    if (dies) poison(arena_ + home.offset, home.bytes);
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
                                .seconds = is_library(group) ? seconds : seconds / plan_.threads});
    }
  };
  for (size_t stage = schedule_.setup_stages; stage < schedule_.stages.size(); ++stage) {
    for (const Group& group : schedule_.stages[stage].library) add(group, stage);
    for (const Group& group : schedule_.stages[stage].groups) add(group, stage);
  }
  for (const Buffer& buffer : plan_.buffers) {
    if (buffer.address) report.variable_bytes += buffer.bytes;
  }
  return report;
}

}  // namespace dagweft::onednn
