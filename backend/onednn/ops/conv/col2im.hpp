#pragma once

#include <dagweft/backend/onednn/conv_geometry.hpp>
#include <dagweft/backend/onednn/lowering/lowering.hpp>

// A convolution whose result has a few channels, such as an image or a mask, leaves most lanes of
// oneDNN's vectors empty. Here one matmul gives the products of all taps side by side, which fills
// them, and each place of the result then adds up its own.

namespace dagweft::onednn {

bool has_thin_output(const Geometry& geometry);
bool has_thin_input(const Geometry& geometry);

/// These two are for an output with few channels.
void add_thin_forward(Lowering& lowering, const Node& node, const Geometry& geometry,
                      const BufferView& x, const std::optional<BufferView>& bias);
void add_thin_weight_grad(Lowering& lowering, const Node& node, const Geometry& geometry,
                          const BufferView& gradient, const BufferView& x);
/// For an input with few channels.
void add_thin_input_grad(Lowering& lowering, const Node& node, const Geometry& geometry,
                         const BufferView& gradient);

}  // namespace dagweft::onednn
