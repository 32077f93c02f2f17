#include <dagweft/backend/onednn/kernels/windows.hpp>

#include <type_traits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dagweft/backend/onednn/kernels/windows.cpp"
#include <hwy/foreach_target.h>

#include <dagweft/backend/onednn/kernels/vector-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace dagweft::onednn::HWY_NAMESPACE {
namespace {

/// Calls `body(at, input, output, first, count)` for each vector of each window, with the offsets
/// of its input and its output, and its range of taps. The usual count of 4 is a constant, so that
/// loops over it unroll.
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
    const auto sweep_window = [&](auto count) HWY_ATTR {
      sweep(width, [&](auto at) HWY_ATTR { body(at, input, output, first, count); });
    };
    if (const int32_t count = starts[place + 1] - first; count == 4) {
      sweep_window(std::integral_constant<int32_t, 4>());
    } else {
      sweep_window(count);
    }
    if (++place < per_output) continue;
    place = 0;
    input += input_step;
  }
}

void sum_windows(const WindowTable& table, Places places, const float* x, float* y,
                 const float* bias) {
  const int32_t* offsets = table.offsets.data();
  const float* weights = table.weights.data();
  for_each_window(table, places,
                  [=](auto at, int64_t input, int64_t output, int32_t first, auto count) HWY_ATTR {
                    Vec sum = bias ? at.load(bias) : splat(0);
                    HWY_UNROLL(4)
                    for (int32_t tap = 0; tap < count; ++tap) {
                      sum = hn::MulAdd(at.load(x + input + offsets[first + tap]),
                                       splat(weights[first + tap]), sum);
                    }
                    at.store(sum, y + output);
                  });
}

template <class Place>
HWY_INLINE Vec largest_of(Place at, const float* x, const int32_t* offsets, int32_t count) {
  Vec largest = at.load(x + offsets[0]);
  // NaN is tracked separately. A chain of NaN-propagating `maximum` calls has a much longer
  // latency.
  auto is_broken = hn::IsNaN(largest);
  HWY_UNROLL(4)
  for (int32_t tap = 1; tap < count; ++tap) {
    const Vec value = at.load(x + offsets[tap]);
    is_broken = hn::Or(is_broken, hn::IsNaN(value));
    largest = hn::Max(largest, value);
  }
  return hn::IfThenElse(is_broken, hn::NaN(floats), largest);
}

void max_windows(const WindowTable& table, Places places, const float* x, float* y,
                 float* winners) {
  const int32_t* offsets = table.offsets.data();
  for_each_window(table, places,
                  [=](auto at, int64_t input, int64_t output, int32_t first, auto count) HWY_ATTR {
                    const Vec largest = largest_of(at, x + input, offsets + first, count);
                    if (y) at.store(largest, y + output);
                    if (!winners) return;
                    IntVec winner = hn::Set(ints, count - 1);
                    HWY_UNROLL(4)
                    for (int32_t tap = count - 2; tap >= 0; --tap) {
                      const Vec value = at.load(x + input + offsets[first + tap]);
                      const auto wins =
                          hn::RebindMask(ints, hn::Or(value == largest, hn::IsNaN(value)));
                      winner = hn::IfThenElse(wins, hn::Set(ints, tap), winner);
                    }
                    at.store(hn::BitCast(floats, winner), winners + output);
                  });
}

void max_windows_backward(const WindowTable& table, const WindowCoverage& coverage, Places places,
                          const float* g, const float* winners, float* x_grad) {
  const int32_t* offsets = table.offsets.data();
  const uint8_t* is_repeat = coverage.is_repeat.data();
  for_each_window(table, places,
                  [=](auto at, int64_t input, int64_t output, int32_t first, auto count) HWY_ATTR {
                    const IntVec winner = hn::BitCast(ints, at.load(winners + output));
                    const Vec gradient = at.load(g + output);
                    HWY_UNROLL(4)
                    for (int32_t tap = 0; tap < count; ++tap) {
                      float* target = x_grad + input + offsets[first + tap];
                      const auto wins = hn::RebindMask(floats, winner == hn::Set(ints, tap));
                      const Vec share = hn::IfThenElseZero(wins, gradient);
                      at.store(is_repeat[first + tap] ? at.load(target) + share : share, target);
                    }
                  });
  // What no window reads goes with an input's first place.
  const int64_t per_output = table.output_places();
  for (int64_t input = (places.first + per_output - 1) / per_output;
       input * per_output < places.first + places.count; ++input) {
    float* target = x_grad + input * table.input_places * table.width;
    for (const int32_t offset : coverage.unread)
      sweep(table.width, [=](auto at) HWY_ATTR { at.store(splat(0), target + offset); });
  }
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

void window_max(const WindowTable& table, Places places, const float* x, float* y, float* winners) {
  HWY_DYNAMIC_DISPATCH(max_windows)(table, places, x, y, winners);
}

WindowCoverage::WindowCoverage(const WindowTable& table) {
  std::vector<bool> is_read(table.input_places);
  is_repeat.reserve(table.offsets.size());
  for (const int32_t offset : table.offsets) {
    is_repeat.push_back(is_read[offset / table.width]);
    is_read[offset / table.width] = true;
  }
  for (int64_t place = 0; place < table.input_places; ++place) {
    if (!is_read[place]) unread.push_back(static_cast<int32_t>(place * table.width));
  }
}

void window_max_backward(const WindowTable& table, const WindowCoverage& coverage, Places places,
                         const float* g, const float* winners, float* x_grad) {
  HWY_DYNAMIC_DISPATCH(max_windows_backward)(table, coverage, places, g, winners, x_grad);
}

}  // namespace dagweft::onednn
#endif
