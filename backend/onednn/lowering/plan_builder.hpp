#pragma once

#include <functional>
#include <map>
#include <optional>

#include <dagweft/backend/onednn/lowering/bf16_copies.hpp>

namespace dagweft::onednn {

/// For each buffer that holds a variable's next value, the variable's buffer.
using Replacements = std::map<BufferId, BufferId>;

/// Whether the longest share is at most a quarter over the mean.
bool divides_evenly(int64_t rows, int threads);

/// Builds a plan's buffers and tasks, and provides the generic tasks: reorders, conversions and the
/// combining of partial sums.
class PlanBuilder {
 public:
  /// Completes a task that could still grow, once it is known which buffers are needed.
  using DeferredTask = std::function<Task(const std::vector<bool>& needed)>;

  PlanBuilder(int threads, int64_t batch_size, const BackendOptions& options)
      : plan_{.threads = threads, .tuning = options.tuning},
        batch_size_(batch_size),
        precision_(options.precision),
        splits_small_work_(options.split_small_work) {}

  int threads() const { return plan_.threads; }
  bool splits_small_work() const { return splits_small_work_; }
  const Tuning& tuning() const { return plan_.tuning; }
  /// For a product whose smallest dimension is `width`. Narrow ones stay f32, since converting
  /// would cost more than it saves.
  Precision precision_for(int64_t width) const { return width >= 16 ? precision_ : Precision::f32; }
  const Buffer& buffer(BufferId id) const { return plan_.buffers[id]; }
  BufferId add_buffer(const Buffer& buffer);
  BufferView add_tensor(const TensorType& type, Layout layout, std::byte* address = nullptr);
  void set_contents(BufferId id, std::string text) { plan_.buffers[id].contents = std::move(text); }
  BufferView add_constant(const std::shared_ptr<const Array>& values);

  /// Whether that many rows divide almost evenly among the threads.
  bool shares_evenly(int64_t rows) const;
  /// Whether the samples divide evenly among the threads. If not, work is also split within samples
  /// where it can be, at the cost of more barriers.
  bool has_enough_samples() const { return shares_evenly(batch_size_); }
  /// Splits by samples if `leading` is a multiple of the batch. Otherwise it splits by `leading`
  /// itself, if there is enough work to share.
  Split split_by(const Dim& leading, double work) const;
  /// For work that can be cut anywhere in a dense array.
  Split split_anywhere(const Shape& in_memory) const;

  /// A task with no origins gets `provenance`.
  void add(Task task);
  BufferView reorder(const BufferView& source, const Layout& layout);
  /// The tensor itself for f32; else a bfloat16 copy, which is made once.
  BufferView in_precision(const BufferView& source, Precision precision);
  /// Where each thread of `split` adds up its part of `total`. Call `combine` after that task.
  TaskOperand partial(const BufferView& total, const Split& split);
  void combine(const TaskOperand& parts, const BufferView& total, OpId reduction = OpId::sum);

  // Tasks are numbered in order. A deferred task reserves its number, and reports its operands as
  // it grows.
  size_t add_deferred(DeferredTask deferred);
  void touch(size_t task, const TaskOperand& operand);
  /// Moves a deferred task to the end, and returns its new number.
  size_t postpone(size_t task, const std::vector<TaskOperand>& operands);
  /// Whether the buffer is written before the task of that number runs.
  bool is_ready_for(BufferId buffer, size_t task) const;
  bool is_read_after(BufferId buffer, size_t task) const;

  struct Assignment {
    BufferView variable;
    BufferView value;  ///< In the variable's layout.
  };
  /// Drops what nothing needs, writes variables in place where that is safe, and marks the setup.
  Plan finish(const std::vector<BufferView>& outputs, const std::vector<Assignment>& updates);

  Provenance provenance;
  Bf16Copies bf16{*this};

 private:
  struct History {
    std::optional<size_t> writer;
    size_t last_reader = 0;
  };

  BufferId copy_of(BufferId source);
  void complete_tasks(const Replacements& replacements);

  Plan plan_;
  int64_t batch_size_;
  Precision precision_;
  bool splits_small_work_;
  std::vector<History> history_;
  std::vector<DeferredTask> tasks_;  ///< Empty where a task was postponed.
};

}  // namespace dagweft::onednn
