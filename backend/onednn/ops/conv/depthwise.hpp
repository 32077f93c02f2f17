#pragma once

#include <dagweft/backend/onednn/conv_geometry.hpp>
#include <dagweft/backend/onednn/lowering/lowering.hpp>

// oneDNN's depthwise kernels handle only undilated 2-D images, and for the weight gradient only
// filters up to 3 wide. Its general kernels are fifteen to a hundred times slower. Ours
// are also the faster for the usual filters, above all on small images.

namespace dagweft::onednn {

bool needs_own_depthwise(const PlanBuilder& plan, const Geometry& geometry);
bool needs_own_depthwise_weight_grad(const PlanBuilder& plan, const Geometry& geometry);

/// The forward pass, or the input's gradient, whichever the node is.
void add_depthwise(Lowering& lowering, const Node& node, const Geometry& geometry,
                   const BufferView& source, const BufferView& weight,
                   const std::optional<BufferView>& bias);
void add_depthwise_weight_grad(Lowering& lowering, const Node& node, const Geometry& geometry,
                               const BufferView& gradient, const BufferView& x,
                               const BufferView& result);

}  // namespace dagweft::onednn
