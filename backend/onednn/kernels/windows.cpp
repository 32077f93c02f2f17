#include <dagweft/backend/onednn/kernels/windows.hpp>

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dagweft/backend/onednn/kernels/windows.cpp"
#include <hwy/foreach_target.h>

#include <dagweft/backend/onednn/kernels/vector-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace dagweft::onednn::HWY_NAMESPACE {
namespace {

/// Calls `body(at, input, output, first, last)` for each vector of each window, with the offsets of
/// its input and its output, and its range of taps.
template <class Body>
HWY_INLINE void for_each_window(const WindowTable& table, Places places, Body body) {
  const int64_t width = table.width;
  const int64_t per_output = table.output_places();
  const int64_t input_step = table.input_places * width;
  const int32_t* starts = table.starts.data();
  int64_t input = places.first / per_output * input_step;
  int64_t place = places.first % per_output;
  for (int64_t output = 0; output < places.count * width; output += width) {
    const int32_t first = starts[place];
    const int32_t last = starts[place + 1];
    sweep(width, [&](auto at) HWY_ATTR { body(at, input, output, first, last); });
    if (++place < per_output) continue;
    place = 0;
    input += input_step;
  }
}

void sum_windows(const WindowTable& table, Places places, const float* x, float* y,
                 const float* bias) {
  const int32_t* offsets = table.offsets.data();
  const float* weights = table.weights.data();
  for_each_window(
      table, places,
      [=](auto at, int64_t input, int64_t output, int32_t first, int32_t last) HWY_ATTR {
        Vec sum = bias ? at.load(bias) : splat(0);
        for (int32_t tap = first; tap < last; ++tap) {
          sum = hn::MulAdd(at.load(x + input + offsets[tap]), splat(weights[tap]), sum);
        }
        at.store(sum, y + output);
      });
}

template <class Place>
HWY_INLINE Vec largest_of(Place at, const float* x, const int32_t* offset, const int32_t* end) {
  Vec largest = at.load(x + *offset);
  // NaN is tracked separately. A chain of NaN-propagating `maximum` calls has a much longer
  // latency.
  auto is_broken = hn::IsNaN(largest);
  while (++offset < end) {
    const Vec value = at.load(x + *offset);
    is_broken = hn::Or(is_broken, hn::IsNaN(value));
    largest = hn::Max(largest, value);
  }
  return hn::IfThenElse(is_broken, hn::NaN(floats), largest);
}

void max_windows(const WindowTable& table, Places places, const float* x, float* y) {
  const int32_t* offsets = table.offsets.data();
  for_each_window(
      table, places,
      [=](auto at, int64_t input, int64_t output, int32_t first, int32_t last) HWY_ATTR {
        at.store(largest_of(at, x + input, offsets + first, offsets + last), y + output);
      });
}

// Recomputing the argmax costs less than storing it in forward and loading it here.
void max_windows_backward(const WindowTable& table, int64_t count, const float* g, const float* x,
                          float* x_grad) {
  const int32_t* offsets = table.offsets.data();
  std::fill_n(x_grad, count * table.input_places * table.width, 0.F);
  for_each_window(
      table, {0, count * table.output_places()},
      [=](auto at, int64_t input, int64_t output, int32_t first, int32_t last) HWY_ATTR {
        const Vec largest = largest_of(at, x + input, offsets + first, offsets + last);
        Vec unclaimed = at.load(g + output);
        for (int32_t tap = first; tap < last; ++tap) {
          const Vec value = at.load(x + input + offsets[tap]);
          const auto wins = hn::Or(value == largest, hn::IsNaN(value));
          float* target = x_grad + input + offsets[tap];
          at.store(at.load(target) + hn::IfThenElseZero(wins, unclaimed), target);
          unclaimed = hn::IfThenZeroElse(wins, unclaimed);
        }
      });
}

}  // namespace
}  // namespace dagweft::onednn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dagweft::onednn {

HWY_EXPORT(sum_windows);

HWY_EXPORT(max_windows);
HWY_EXPORT(max_windows_backward);

void window_sum(const WindowTable& table, Places places, const float* x, float* y,
                const float* bias) {
  HWY_DYNAMIC_DISPATCH(sum_windows)(table, places, x, y, bias);
}

void window_max(const WindowTable& table, Places places, const float* x, float* y) {
  HWY_DYNAMIC_DISPATCH(max_windows)(table, places, x, y);
}

void window_max_backward(const WindowTable& table, int64_t count, const float* g, const float* x,
                         float* x_grad) {
  HWY_DYNAMIC_DISPATCH(max_windows_backward)(table, count, g, x, x_grad);
}

}  // namespace dagweft::onednn
#endif
