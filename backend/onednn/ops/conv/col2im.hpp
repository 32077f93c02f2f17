#pragma once

#include <dagweft/backend/onednn/conv_geometry.hpp>
#include <dagweft/backend/onednn/lowering/lowering.hpp>

// A convolution whose result has few channels, such as an image or a mask, leaves most lanes of
// oneDNN's vectors empty. Here one matmul computes the products of all taps side by side, which
// fills the lanes, and col2im then sums the products of each output position.

namespace dagweft::onednn {

bool has_few_output_channels(const Geometry& geometry);
bool has_few_input_channels(const Geometry& geometry);

/// These two are for an output with few channels.
void add_col2im_forward(Lowering& lowering, const Node& node, const Geometry& geometry,
                        const BufferView& x, const std::optional<BufferView>& bias);
void add_col2im_weight_grad(Lowering& lowering, const Node& node, const Geometry& geometry,
                            const BufferView& gradient, const BufferView& x);
/// For an input with few channels.
void add_col2im_input_grad(Lowering& lowering, const Node& node, const Geometry& geometry,
                           const BufferView& gradient);

}  // namespace dagweft::onednn
