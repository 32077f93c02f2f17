#pragma once

#include <dagweft/backend/onednn/conv_geometry.hpp>
#include <dagweft/backend/onednn/lowering/lowering.hpp>

// Winograd's convolution. It takes a quarter of the multiplications for filters that are 3x3 in
// their last two axes, and half for a signal with 3 taps. Filters of up to 5 taps save less, as do
// strided ones, which go a phase at a time. Its products are always f32: in bf16 they
// would have four times the error of a direct convolution. An input that is kept as bfloat16 is
// read as it is.

namespace dagweft::onednn {

/// Whether it applies, and saves more than its transforms cost.
bool suits_winograd(const Lowering& lowering, const Node& node, const Geometry& geometry);

void add_winograd_forward(Lowering& lowering, const Node& node, const Geometry& geometry,
                          const BufferView& x, const BufferView& weight,
                          const std::optional<BufferView>& bias);
/// `weight` has the input channels innermost.
void add_winograd_input_grad(Lowering& lowering, const Node& node, const Geometry& geometry,
                             const BufferView& gradient, const BufferView& weight);
void add_winograd_weight_grad(Lowering& lowering, const Node& node, const Geometry& geometry,
                              const BufferView& gradient, const BufferView& x,
                              const BufferView& result);

}  // namespace dagweft::onednn
