#pragma once

#include <map>
#include <string_view>

#include <dagweft/backend/reference/tensor.hpp>
#include <dagweft/ir/graph.hpp>

namespace dagweft::reference {

/// A node with the values of its inputs.
struct Operands {
  const Node& node;
  std::vector<const DoubleTensor*> inputs;
  Sizes shape;        ///< Of the result.
  DType dtype;        ///< Of the result.
  size_t output = 0;  ///< Which result is wanted, if the node has several.

  const DoubleTensor& input(size_t index = 0) const { return *inputs[index]; }
  /// An axis of the first input, counted from the front.
  int64_t axis(int64_t written) const {
    return written < 0 ? written + std::ssize(input().shape) : written;
  }
  /// Of any op that has the attribute `dim`.
  int64_t dim() const { return axis(node.attributes["dim"].integer()); }
};

/// By the id of their primitive.
using Kernels = std::map<OpId, std::function<DoubleTensor(const Operands&)>>;

// Each is defined in the file of its name.
Kernels elementwise_kernels();
Kernels movement_kernels();
Kernels contraction_kernels();
Kernels ctc_kernels();
Kernels sparse_kernels();

}  // namespace dagweft::reference
