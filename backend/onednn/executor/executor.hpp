#pragma once

#include <atomic>
#include <exception>
#include <optional>
#include <span>
#include <vector>

#include <dagweft/backend/onednn/executor/dispatcher.hpp>

namespace dagweft::onednn {

/// Runs a plan, on no more threads than there are cores, however many lanes it has.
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
  void run_step(const Feed& feed) { run(*step_calls_, &feed); }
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
  /// What only one thread writes.
  struct alignas(cache_line_bytes) ThreadState {
    std::vector<void*> operands;  ///< Of a call from another's lane.
    std::vector<double> seconds;  ///< By task; empty unless timing.
  };

  Addresses addresses() const { return {plan_, memory_, *setup_, arena_}; }
  std::vector<Section> bind_stages(size_t first, size_t last) const;

  /// The setup runs without a feed.
  void run(Dispatcher& calls, const Feed* feed);
  void run_call(const KernelCall& call, int thread, int64_t turn, const Feed* feed) noexcept;
  void poison_after(const KernelCall& call, const Slice& slice) const;
  void poison_after(size_t stage) const;

  Plan plan_;
  Schedule schedule_;
  Kernels kernels_;
  Memory memory_;
  std::optional<Setup> setup_;
  std::vector<bool> stale_;  ///< The tasks that the present setup must run.
  std::byte* arena_ = nullptr;
  std::optional<Dispatcher> setup_calls_;
  std::optional<Dispatcher> step_calls_;
  std::vector<ThreadState> threads_;
  bool poison_;
  uint64_t interleaving_seed_;
  Communicator* communicator_ = nullptr;  ///< Null unless the plan has collectives.
  alignas(cache_line_bytes) std::atomic<bool> failed_ = false;
  std::exception_ptr failure_;
};

}  // namespace dagweft::onednn
