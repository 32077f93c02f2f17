#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <dagweft/backend/backend.hpp>
#include <dagweft/backend/onednn/kernel.hpp>

// The buffer level: what lowering makes of a graph, and all that scheduling needs to know of it.

namespace dagweft::onednn {

using BufferId = size_t;

struct Buffer {
  int64_t bytes = 0;  ///< Of one copy, if each thread has its own.
  int copies = 1;
  std::byte* address = nullptr;  ///< Of a variable or a constant. Others are placed in an arena.
  Sizes layout;                  ///< Of the tensor that it was made for. Only reports read it.
  /// A variable's name, or how the buffer follows from variables. Equal texts mean equal bytes in
  /// every program of a backend. Empty if that is not known.
  std::string contents;
};

/// How a task's work is shared among threads.
struct Split {
  enum class Kind {
    batch,   ///< By samples.
    rows,    ///< By the leading axis of something else, such as a weight.
    single,  ///< Not at all: it is too small.
  };

  Kind kind = Kind::single;
  int64_t extent = 1;  ///< The number of rows to share out.

  bool operator==(const Split& other) const = default;
};

enum class Access {
  sliced,   ///< The slice's rows: the same fraction of the buffer as of the extent.
  whole,    ///< From its start. Slices that write it must keep to parts of their own.
  partial,  ///< The lane's own copy, to which its slices add in order.
};

struct TaskOperand {
  BufferId buffer;
  Access access = Access::sliced;
  bool written = false;
};

/// A kernel with its operands. Each buffer but a variable's is written by just one task, or by
/// the two of a collective.
struct Task {
  std::string name;
  Split split;
  std::vector<TaskOperand> operands;
  std::function<Kernel(int64_t rows)> make_kernel;
  int64_t min_rows = 1;  ///< Shorter slices would not amortize reading its weights.
  double flops = 0;
  std::vector<Provenance> origins;
  /// For a task that rearranges its first operand into its second, all that the result depends on
  /// besides that operand's bytes. It lets programs share the result.
  std::string recipe;
  std::string layout;                  ///< As in its report.
  std::vector<BufferId> overwritable;  ///< Operands that it reads, and could write in place.
  /// Each row of the split has a part of each `whole` operand to itself, and the same part in all
  /// tasks that say this. They need no barrier between them.
  bool by_slots = false;
  /// If its `whole` operands are tables, the bytes of the rows that it picks. Only predictions of
  /// memory traffic read it.
  int64_t picked_bytes = 0;
  bool feeds = false;
  /// Starts or awaits a collective. Such tasks keep their order, and run on the first thread.
  bool exchanges = false;
  /// All of its slices run that many times, and each turn sees all that the last one wrote. With
  /// more than one, every operand must be `whole`.
  int64_t turns = 1;
  bool setup = false;  ///< Depends on nothing that a run changes, so it is not part of the step.
};

/// The `make_kernel` of a kernel that is the same for every length of slice.
inline auto always(std::function<void(const Slice&)> run, int64_t scratch_bytes = 0) {
  // The closure may hold large tables, so all lengths share one copy.
  const auto shared = std::make_shared<const decltype(run)>(std::move(run));
  return [=](int64_t /*rows*/) {
    return Kernel{[=](const Slice& slice) { (*shared)(slice); }, scratch_bytes};
  };
}

struct Plan {
  std::vector<Buffer> buffers;
  std::vector<Task> tasks;  ///< In an order in which they could run.
  std::vector<BufferId> outputs;
  std::vector<std::shared_ptr<const Array>> constants;  ///< Keeps their addresses valid.
  int threads = 1;  ///< Each has a lane: a fixed share of the rows, which any thread may run.
  Tuning tuning;
};

/// The threads that get rows of a split, which are always the first ones.
inline int workers(const Split& split, int threads) {
  return static_cast<int>(std::min<int64_t>(split.extent, threads));
}

/// Whether a slice of that length can follow another on its thread, and so add to its partial
/// result.
inline bool may_follow_a_slice(const Split& split, int64_t rows, int threads) {
  return rows * workers(split, threads) < split.extent;
}

}  // namespace dagweft::onednn
