#pragma once

#include <map>
#include <vector>

#include <dagweft/backend/onednn/executor/setup.hpp>
#include <dagweft/backend/onednn/schedule/buffer_assignment.hpp>

// A schedule as calls of kernels, worked out down to their addresses.

namespace dagweft::onednn {

/// For each task, by the length of slice.
using Kernels = std::vector<std::map<int64_t, Kernel>>;

/// Makes a kernel for each length of slice that the schedule has.
Kernels make_kernels(const Plan& plan, const Schedule& schedule);

struct KernelCall {
  const Kernel* kernel = nullptr;  ///< Null for one that only marks the end of `ended_stage`.
  size_t ended_stage = 0;
  size_t task = 0;
  Slice slice{};  ///< As the lane's own thread runs it.
  std::vector<void*> operands;
  std::vector<std::span<const std::byte>> upcoming;  ///< The slice points into it.
  /// Other slices of its lane add to the same partial result, and must do so in order.
  bool is_ordered = false;
};

/// One slice through the tasks of one group. It is what a thread takes at a time.
struct Piece {
  std::vector<KernelCall> calls;
  /// That many of its lane's pieces, those of earlier groups, must end before it starts.
  int64_t after = 0;
  bool needs_caller = false;  ///< It has a collective.
};

/// One thread's share of a section, in order. The plan fixes it, and so all sums, whoever runs it.
using Lane = std::vector<Piece>;

/// Lanes that need nothing from each other. A stage is one section, and one more for each task that
/// takes several turns.
struct Section {
  size_t stage = 0;
  int64_t turns = 1;
  std::vector<Lane> lanes;
};

/// Where a program's buffers are.
struct Addresses {
  const Plan& plan;
  const Memory& memory;
  const Setup& setup;
  std::byte* arena;

  /// The start of a lane's part of the arena.
  std::byte* own(int lane) const {
    return arena + memory.shared_bytes + lane * memory.thread_bytes;
  }
  std::byte* of(const TaskOperand& operand, const Group& group, int lane, Rows round,
                Rows slice) const;
};

/// Appends the sections of a stage.
void bind_stage(const Schedule& schedule, size_t stage, const Kernels& kernels,
                const Addresses& addresses, std::vector<Section>& sections);

/// The call's slice with the scratch memory of another thread, and with that thread's buffers of
/// each scope from `least_scope` on. It points into `operands`.
Slice moved_to(int thread, Scope least_scope, const KernelCall& call, const Addresses& addresses,
               std::vector<void*>& operands);

}  // namespace dagweft::onednn
