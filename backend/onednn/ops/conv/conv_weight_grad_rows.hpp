#pragma once

#include <dagweft/backend/onednn/conv_geometry.hpp>
#include <dagweft/backend/onednn/lowering/lowering.hpp>

// A convolution's weight gradient, summed over the lines of its images along their last axis.

namespace dagweft::onednn {

/// The work on one line of the input and one line of the output's gradient, which a row of taps
/// connects.
struct LineProducts {
  /// Adds to the `totals` [taps along the line, in, out] of those taps.
  std::function<void(const float* x, const float* g, float* totals, float* scratch)> add;
  int64_t scratch_floats = 0;
};

/// Runs as matmuls that read the windows in place. It takes any geometry; oneDNN's only code for
/// wide filters, as in the first layer of a signal's network, is hundreds of times slower.
LineProducts window_products(const Geometry& geometry);

void add_conv_weight_grad_rows(Lowering& lowering, const Node& node, const Geometry& geometry,
                               const BufferView& gradient, const BufferView& x,
                               const BufferView& result, const LineProducts& products);

}  // namespace dagweft::onednn
