#pragma once

#include <dagweft/backend/onednn/conv_geometry.hpp>
#include <dagweft/backend/onednn/lowering/lowering.hpp>

// The convolution of an input with a few channels, such as an image. oneDNN multiplies one tap at a
// time, which leaves it almost nothing to sum. Here all taps and channels are the steps of one
// implicit matmul, which reads a plain input as well as a channels-last one.

namespace dagweft::onednn {

bool is_stem(const Geometry& geometry);

/// The weights and their gradient are [taps, in, out] in memory.
void add_stem_forward(Lowering& lowering, const Node& node, const Geometry& geometry,
                      const BufferView& x, const BufferView& weight,
                      const std::optional<BufferView>& bias);
void add_stem_weight_grad(Lowering& lowering, const Node& node, const Geometry& geometry,
                          const BufferView& gradient, const BufferView& x,
                          const BufferView& result);

}  // namespace dagweft::onednn
