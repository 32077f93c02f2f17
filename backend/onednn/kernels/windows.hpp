#pragma once

#include <cstdint>
#include <vector>

namespace dagweft::onednn {

/// Which places of an input each place of an output reads. A place holds `width` contiguous floats.
struct WindowTable {
  int64_t input_places = 0;
  int64_t width = 0;
  std::vector<int32_t> starts = {0};  ///< Of each window in `offsets`, and the end of the last.
  std::vector<int32_t> offsets;       ///< In floats.
  std::vector<float> weights;

  int64_t output_places() const { return static_cast<int64_t>(starts.size()) - 1; }
};

// Each runs over `count` inputs that follow one another.
/// Each sum starts from `bias`, which is one place wide, unless that is null.
void window_sum(const WindowTable& table, int64_t count, const float* x, float* y,
                const float* bias = nullptr);
void window_max(const WindowTable& table, int64_t count, const float* x, float* y);
void window_max_backward(const WindowTable& table, int64_t count, const float* g, const float* x,
                         float* x_grad);

}  // namespace dagweft::onednn
