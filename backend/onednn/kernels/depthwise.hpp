#pragma once

#include <cstdint>
#include <span>
#include <vector>

// Depthwise convolution of channels-last images, by lines along their last spatial axis. Weights
// are [taps, channels].

namespace dagweft::onednn {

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

/// The offsets, in floats, of a product's two factors in the source and in the weights.
struct Factors {
  int64_t source = 0;
  int64_t weight = 0;
};

/// For each position of an output line, the products that it sums, whose factors are evenly spaced.
/// This describes both the convolution and the gradient of its input.
struct LineSums {
  struct Place {
    Factors first;
    int64_t count = 0;
  };

  int64_t channels;
  Factors step;
  std::vector<Place> places;
};

/// Writes one line, as the sums over each of the source's `lines`. `bias` may be null.
void convolve_line(const LineSums& sums, std::span<const Factors> lines, const float* source,
                   const float* weights, const float* bias, float* target);

}  // namespace dagweft::onednn
