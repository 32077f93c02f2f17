#pragma once

#include <atomic>
#include <exception>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include <dagweft/backend/onednn/executor/setup.hpp>
#include <dagweft/backend/onednn/schedule/buffer_assignment.hpp>
#include <dagweft/backend/planner.hpp>
#include <dagweft/support/barrier.hpp>

namespace dagweft::onednn {

/// Runs a plan. Every call of every thread is worked out beforehand, down to its addresses.
class Executor {
 public:
  /// Schedules the plan, makes its kernels and places its buffers.
  Executor(Plan plan, const BackendOptions& options, const Variables& variables,
           SharedBuffers& shared);

  int64_t arena_bytes() const;
  /// Must be called before a run, and again whenever the arena has moved.
  void bind(std::byte* arena);

  /// Runs those of the setup's tasks whose results are out of date.
  void run_setup();
  void run_step(const Feed& feed) {
    run_stages(schedule_.setup_stages, schedule_.stages.size(), &feed);
  }
  const std::byte* output(size_t index) const;

  /// While this is on, runs add up the time of each task.
  void set_timing(bool on);
  /// The step's kernels, with their mean times over `timed_runs`.
  ProgramReport report(int timed_runs = 0) const;

  /// Runs one thread's share of a stage on the calling thread, which waits for no other, and adds
  /// the time of each task to `task_seconds`. Every share uses the first thread's own memory, as a
  /// core finds its own in its cache. Going through all shares of each stage in turn makes a step.
  void run_alone(size_t stage, int thread, const Feed& feed, std::span<double> task_seconds);
  const Plan& plan() const { return plan_; }
  const Schedule& schedule() const { return schedule_; }
  const Memory& memory() const { return memory_; }

 private:
  struct Call {
    const Kernel* kernel;
    Slice slice;
    size_t task;
    std::vector<void*> operands;
  };
  using Calls = std::vector<Call>;

  void make_kernels(const Group& group, std::vector<int64_t>& scratch_bytes);
  std::byte* address(const TaskOperand& operand, const Group& group, int thread, Rows round,
                     Rows slice) const;
  void bind_round(const Group& group, int thread, int64_t round, Calls& calls);
  Calls bind_calls(const std::vector<Group>& groups, int thread);

  /// The setup runs without a feed.
  void run_stages(size_t first, size_t last, const Feed* feed);
  void run_thread(int thread, size_t first, size_t last, const Feed* feed) noexcept;
  void run_calls(Calls& calls, const Feed* feed) noexcept;
  void record_failure() noexcept;
  void poison_after(const Call& call) const;
  void poison_after(size_t stage) const;

  Plan plan_;
  Schedule schedule_;
  std::vector<std::map<int64_t, Kernel>> kernels_;  ///< For each task, by the length of slice.
  Memory memory_;
  std::optional<Setup> setup_;
  std::vector<bool> stale_;  ///< The tasks that the present setup must run.
  std::byte* arena_ = nullptr;
  std::vector<std::vector<Calls>> calls_;  ///< By stage and thread.
  bool poison_;
  std::vector<std::vector<double>> seconds_;  ///< By thread and task; empty unless timing.

  Communicator* communicator_ = nullptr;  ///< Null unless the plan has collectives.
  Barrier stage_barrier_;
  std::map<size_t, Barrier> task_barriers_;  ///< Of the tasks that synchronize.
  alignas(cache_line_bytes) std::atomic<bool> failed_ = false;
  std::exception_ptr failure_;
};

}  // namespace dagweft::onednn
