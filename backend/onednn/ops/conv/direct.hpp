#pragma once

#include <dagweft/backend/onednn/conv_geometry.hpp>
#include <dagweft/backend/onednn/lowering/lowering.hpp>

// Convolution by oneDNN's own primitives. Activations are channels-last; weights are packed for
// each pass into the layout that oneDNN asks for.

namespace dagweft::onednn {

void add_direct_forward(Lowering& lowering, const Node& node, const Geometry& geometry,
                        const BufferView& x, const BufferView& weight,
                        const std::optional<BufferView>& bias);
void add_direct_input_grad(Lowering& lowering, const Node& node, const Geometry& geometry,
                           const BufferView& gradient, const BufferView& weight);
void add_direct_weight_grad(Lowering& lowering, const Node& node, const Geometry& geometry,
                            const BufferView& gradient, const BufferView& x,
                            const BufferView& result);

}  // namespace dagweft::onednn
