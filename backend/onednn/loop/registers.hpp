#pragma once

#include <dagweft/backend/onednn/kernels/vector_code.hpp>

namespace dagweft::onednn {

/// An instruction whose operands are registers, or a move between a register and the stack.
struct RegisterStep {
  enum class Kind : uint8_t { compute, spill, reload };

  Kind kind = Kind::compute;
  int target = 0;  ///< The register that is written, or spilled.
  Instruction instruction{};
  int place = 0;  ///< Which of the unrolled vectors it is for; for a move, the slot on the stack.
};

struct Allocation {
  int unroll = 1;
  std::vector<RegisterStep> steps;
  int stack_slots = 0;
};

/// Interleaves the code for several vectors, which hides the latency of a long chain, and assigns
/// that many registers. It unrolls by at most `most_unroll`, and only as far as nothing spills.
Allocation allocate_registers(const VectorCode& code, int registers, int most_unroll);

}  // namespace dagweft::onednn
