#pragma once

#include <dagweft/backend/onednn/conv_geometry.hpp>
#include <dagweft/backend/onednn/lowering/lowering.hpp>

// A convolution's weight gradient, summed over the lines of its images along their last axis.

namespace dagweft::onednn {

/// Runs as matmuls that read the windows in place. It takes any geometry; oneDNN's only code for
/// wide filters, as in the first layer of a signal's network, is hundreds of times slower.
void add_conv_weight_grad_rows(Lowering& lowering, const Node& node, const Geometry& geometry,
                               const BufferView& gradient, const BufferView& x,
                               const BufferView& result);

}  // namespace dagweft::onednn
