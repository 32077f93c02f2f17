#pragma once

#include <cstdint>

namespace dagweft::onednn {

/// A depthwise convolution along the last spatial axis of channels-last images.
struct DepthwiseLine {
  int64_t channels;
  int64_t inputs;
  int64_t outputs;
  int64_t taps;
  int64_t stride;
  int64_t dilation;
  int64_t padding;
};

/// Adds to `totals` [taps, channels] the products of a line of the input and one of the gradient.
void add_line_products(const DepthwiseLine& line, const float* x, const float* g, float* totals);

}  // namespace dagweft::onednn
