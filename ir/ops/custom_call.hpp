#pragma once

#include <dagweft/ir/custom_op.hpp>
#include <dagweft/ir/op.hpp>

namespace dagweft {

/// Parts a registered op's name, as in `my::softclip`.
inline constexpr std::string_view namespace_separator = "::";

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
