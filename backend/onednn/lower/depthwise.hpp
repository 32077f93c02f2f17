#pragma once

#include <dagweft/backend/onednn/lower/lines.hpp>

// oneDNN's depthwise kernels take only undilated images, and for the weights' gradient only filters
// up to 3 wide. Its general ones are fifteen to a hundred times slower.

namespace dagweft::onednn {

bool needs_own_depthwise(const Geometry& geometry);
bool needs_own_depthwise_weight_grad(const Geometry& geometry);

/// The forward pass, or the input's gradient, whichever the node is.
void add_depthwise(Lowering& lowering, const Node& node, const Geometry& geometry,
                   const Tensor& source, const Tensor& weight, const std::optional<Tensor>& bias);
LineProducts depthwise_products(const Geometry& geometry);

}  // namespace dagweft::onednn
