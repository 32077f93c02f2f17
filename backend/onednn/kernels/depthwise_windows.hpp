#pragma once

#include <dagweft/backend/onednn/kernels/depthwise.hpp>

// The usual depthwise filters, whose taps stay in registers while they slide along a line.

namespace dagweft::onednn {

enum class DepthwisePass { forward, input_grad, weight_grad };

/// For the forward pass and the input's gradient, it writes the line `own` as the sum over `lines`
/// of the source, which must not be empty; `bias` may be null. For the weights' gradient, `own` is
/// a line of the output's gradient, and its products with `lines` of the input are added to
/// `weights`.
struct DepthwiseOperands {
  std::span<const Factors> lines;
  const float* source;
  float* weights;
  const float* bias;
  float* own;
};

using DepthwiseKernel = void (*)(const DepthwiseLine& line, const DepthwiseOperands& operands);

/// Null unless the line has 3, 5 or 7 taps without dilation, a stride of 1 or 2, and a vector of
/// channels.
DepthwiseKernel find_depthwise_kernel(DepthwisePass pass, const DepthwiseLine& line);

}  // namespace dagweft::onednn
