#pragma once

#include <vector>

#include <dagweft/backend/onednn/kernel.hpp>
#include <dagweft/backend/onednn/loop/tracer.hpp>
#include <dagweft/ir/op_id.hpp>

namespace dagweft::onednn {

/// A fused loop: a chain of elementwise ops and reductions, whose intermediate results stay in
/// registers. Its operands are the loads, the stores and the reductions, in that order, and each
/// has the port of that number.
struct LoopCode {
  static constexpr size_t most_operands = 128;

  /// An operand as the loop walks it.
  struct Stream {
    Sizes strides;     ///< For each of `sizes`; 0 where it is broadcast or reduced.
    int64_t elements;  ///< Of the whole operand.
    bool sliced;
    DType dtype;
  };
  struct Result {
    Stream stream;
    int position;                ///< In the tracer.
    OpId reduction = OpId::sum;  ///< Or `amax`. Stores ignore it.
  };

  Sizes sizes;  ///< Of the loop, in memory order.
  int64_t extent = 1;
  Tracer tracer;
  std::vector<Stream> loads;
  std::vector<Result> stores;  ///< Dense.
  std::vector<Result> reductions;
};

Kernel make_loop_kernel(const LoopCode& code);

}  // namespace dagweft::onednn
