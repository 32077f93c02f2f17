#pragma once

#include <cstdint>
#include <vector>

namespace dagweft::onednn {

/// For each output position, the input positions that its window reads. A position holds `width`
/// contiguous floats.
struct WindowTable {
  int64_t input_places = 0;
  int64_t width = 0;
  std::vector<int32_t> starts = {0};  ///< Of each window in `offsets`, and the end of the last.
  std::vector<int32_t> offsets;       ///< In floats.
  std::vector<float> weights;

  int64_t output_places() const { return static_cast<int64_t>(starts.size()) - 1; }
  void add_tap(int64_t place, double weight = 1) {
    offsets.push_back(static_cast<int32_t>(place * width));
    weights.push_back(static_cast<float>(weight));
  }
  void end_window() { starts.push_back(static_cast<int32_t>(offsets.size())); }
};

/// The output positions [first, first + count), counted through consecutive samples.
struct Places {
  int64_t first;
  int64_t count;
};

// `y` is where the first of the places goes.
/// Each sum starts from `bias`, which is one place wide, unless that is null.
void window_sum(const WindowTable& table, Places places, const float* x, float* y,
                const float* bias);
/// `winners` gets the number within each window of the first tap that has its maximum, as the bits
/// of an int32. Either result may be null.
void window_max(const WindowTable& table, Places places, const float* x, float* y, float* winners);

/// How windows cover their input. With it, a gradient need not be cleared before it is added up.
struct WindowCoverage {
  explicit WindowCoverage(const WindowTable& table);

  std::vector<uint8_t> is_repeat;  ///< For each tap: an earlier one reads the same position.
  std::vector<int32_t> unread;     ///< The offsets of the positions in no window.
};

/// The places must be those of whole inputs if windows overlap.
void window_max_backward(const WindowTable& table, const WindowCoverage& coverage, Places places,
                         const float* g, const float* winners, float* x_grad);

}  // namespace dagweft::onednn
