#pragma once

#include <dagweft/backend/onednn/lower/geometry.hpp>
#include <dagweft/backend/onednn/lower/lowering.hpp>

// 3x3 convolution in a quarter of the multiplications, and that of a signal by 3 taps in half, as
// oneDNN matmuls between our transforms.

namespace dagweft::onednn {

/// Whether it applies, and saves more than its transforms cost.
bool suits_winograd(const PlanBuilder& plan, const Geometry& geometry);

void add_winograd_forward(Lowering& lowering, const Node& node, const Geometry& geometry,
                          const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias);
/// `weight` has the input channels innermost.
void add_winograd_input_grad(Lowering& lowering, const Node& node, const Geometry& geometry,
                             const Tensor& gradient, const Tensor& weight);
void add_winograd_weight_grad(Lowering& lowering, const Node& node, const Geometry& geometry,
                              const Tensor& gradient, const Tensor& x, const Tensor& result);

}  // namespace dagweft::onednn
