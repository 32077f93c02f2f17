#pragma once

#include <array>
#include <vector>

#include <dagweft/backend/onednn/kernel.hpp>
#include <dagweft/backend/onednn/kernels/formulas.hpp>

namespace dagweft::onednn {

/// The code of a fused loop: a chain of elementwise ops and reductions, run a tile at a time.
/// Intermediate results stay in the L1 cache, in numbered slots.
struct LoopCode {
  static constexpr int max_slots = 192;

  /// An operand as the loop walks it.
  struct Stream {
    int slot;
    size_t operand;
    Sizes strides;     ///< For each of `sizes`; 0 where it is broadcast or reduced.
    int64_t elements;  ///< Of the whole operand.
    bool sliced;
    bool is_bool;  ///< Its elements are bytes in memory, and int32 in its slot.
  };
  struct Immediate {
    int slot;
    float bits;
  };
  struct Instruction {
    Formula formula;
    std::array<int, 4> operands;
    int result;
  };
  struct Reduction {
    Stream target;
    Reducer reducer;
  };

  Sizes sizes;  ///< Of the loop, in memory order.
  int64_t extent = 1;
  int slots = 0;
  std::vector<Immediate> immediates;
  std::vector<Stream> loads;
  std::vector<Instruction> instructions;
  /// Dense. The instruction of their slot writes them in place, unless they are bools.
  std::vector<Stream> stores;
  std::vector<Reduction> reductions;
};

Kernel make_loop_kernel(const LoopCode& code);

}  // namespace dagweft::onednn
