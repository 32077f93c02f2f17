#pragma once

#include <dagweft/backend/onednn/lowering/lowering.hpp>
#include <dagweft/backend/onednn/ops/conv/winograd_tiles.hpp>

// Winograd's convolution where the weights outweigh the images. The images are transformed whole,
// and each thread takes its own bands of channels, so the transformed weights, which are four times
// as large as the weights, never exist whole.

namespace dagweft::onednn {

void add_convolving_by_bands(Lowering& lowering, const Node& node, const Tiled& tiled,
                             const Convolving& operands);
void add_filter_grad_by_bands(Lowering& lowering, const Node& node, const Tiled& tiled,
                              const BufferView& gradient, const BufferView& x,
                              const BufferView& result);

}  // namespace dagweft::onednn
