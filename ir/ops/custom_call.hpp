#pragma once

#include <dagweft/ir/custom_op.hpp>
#include <dagweft/ir/op.hpp>

namespace dagweft {

/// The rest of `register_op`, for an op that has been checked.
void add_registered_op(CustomOp op);
/// The layer that stands for a registered op in models; null if there is none of that name.
const OpDef* find_registered_op(std::string_view name);

/// The user's function behind a `custom_call`, as both backends call it.
class CustomKernel {
 public:
  explicit CustomKernel(const Node& node);

  /// Takes the node's inputs, and then its outputs, which it clears first.
  void operator()(std::span<TensorView> operands) const;

 private:
  const CustomOp* op_;
  Object attributes_;
  bool is_backward_;
};

}  // namespace dagweft
