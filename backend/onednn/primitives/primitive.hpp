#pragma once

#include <functional>
#include <initializer_list>
#include <string>

#include <dagweft/backend/onednn/kernel.hpp>

namespace dagweft::onednn {

/// An op that a matmul or a convolution applies to its result while that is still in registers.
/// A `relu` can only be the last.
enum class PostOp { add, relu, relu_backward, tanh, sigmoid };

/// Whether it takes one more operand, shaped like the result.
inline bool has_operand(PostOp op) { return op == PostOp::add || op == PostOp::relu_backward; }

inline constexpr size_t most_post_ops = 8;
/// Two operands, a result, a bias, and one for each post-op.
inline constexpr size_t most_arguments = 4 + most_post_ops;

/// Compiled code for fixed sizes. All threads can call it at once, on any addresses.
struct Primitive {
  std::function<void(int thread, void* scratch, void* const* addresses)> run;
  int64_t scratch_bytes = 0;
  std::string implementation;
  /// If it can, this runs on a slice's operands and prefetches what is upcoming meanwhile.
  std::function<void(const Slice&)> run_prefetching;

  void operator()(int thread, void* scratch, std::initializer_list<void*> addresses) const {
    run(thread, scratch, addresses.begin());
  }

  /// The kernel whose operands are just this primitive's arguments.
  Kernel kernel() const {
    if (run_prefetching) return {run_prefetching, scratch_bytes, implementation, true};
    return {[run = run](const Slice& slice) { run(slice.thread, slice.scratch, slice.operands); },
            scratch_bytes, implementation};
  }
};

}  // namespace dagweft::onednn
