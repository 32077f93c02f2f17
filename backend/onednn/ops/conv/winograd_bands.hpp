#pragma once

#include <dagweft/backend/onednn/lowering/lowering.hpp>
#include <dagweft/backend/onednn/ops/conv/winograd_tiles.hpp>

// Winograd's convolution for weights that are larger than the images. The images are transformed
// whole. Each thread transforms the weights for one band of channels at a time, so the transformed
// weights, which are four times as large, are never stored whole.

namespace dagweft::onednn {

Task winograd_by_bands(PlanBuilder& plan, const Tiled& tiled, const Convolving& operands);
void add_filter_grad_by_bands(Lowering& lowering, const Node& node, const Tiled& tiled,
                              const BufferView& gradient, const BufferView& x,
                              const BufferView& result);

}  // namespace dagweft::onednn
