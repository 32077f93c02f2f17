#pragma once

#include <dagweft/backend/onednn/lowering/lowering.hpp>
#include <dagweft/backend/onednn/ops/conv/winograd_tiles.hpp>

// Winograd's convolution for images that are larger than the weights. The weights are transformed
// whole, and each thread convolves its own images a few tiles at a time.

namespace dagweft::onednn {

Task winograd_by_slices(PlanBuilder& plan, const Tiled& tiled, const Convolving& operands);
void add_filter_grad_by_slices(Lowering& lowering, const Node& node, const Tiled& tiled,
                               const BufferView& gradient, const BufferView& x,
                               const BufferView& result);

}  // namespace dagweft::onednn
