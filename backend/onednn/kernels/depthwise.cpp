#include <dagweft/backend/onednn/kernels/depthwise.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dagweft/backend/onednn/kernels/depthwise.cpp"
#include <hwy/foreach_target.h>

#include <dagweft/backend/onednn/kernels/vector-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace dagweft::onednn::HWY_NAMESPACE {
namespace {

/// The sums of several taps stay in registers, and share each load of the gradient.
template <int Taps>
HWY_INLINE void multiply_taps(DepthwiseLine line, int64_t first, const float* x, const float* g,
                              float* totals) {
  const int64_t channels = line.channels;
  sweep(channels, [&](auto at) HWY_ATTR {
    Vec sums[Taps];
    HWY_UNROLL(8)
    for (int tap = 0; tap < Taps; ++tap) sums[tap] = at.load(totals + (first + tap) * channels);
    int64_t start = first * line.dilation - line.padding;
    for (int64_t output = 0; output < line.outputs; ++output, start += line.stride) {
      const Vec gradient = at.load(g + output * channels);
      const bool inside = start >= 0 && start + (Taps - 1) * line.dilation < line.inputs;
      const auto add_products = [&](auto counts) HWY_ATTR {
        HWY_UNROLL(8)
        for (int tap = 0; tap < Taps; ++tap) {
          const int64_t input = start + tap * line.dilation;
          if (counts(input))
            sums[tap] = hn::MulAdd(at.load(x + input * channels), gradient, sums[tap]);
        }
      };
      if (HWY_LIKELY(inside)) {
        add_products([](int64_t) { return true; });
      } else {
        add_products([&](int64_t input) { return input >= 0 && input < line.inputs; });
      }
    }
    HWY_UNROLL(8)
    for (int tap = 0; tap < Taps; ++tap) at.store(sums[tap], totals + (first + tap) * channels);
  });
}

/// Processes the taps from `first` on, `Taps` at a time, and the remainder in smaller groups.
template <int Taps>
HWY_FLATTEN void multiply_groups(const DepthwiseLine& line, int64_t first, const float* x,
                                 const float* g, float* totals) {
  for (; first + Taps <= line.taps; first += Taps) multiply_taps<Taps>(line, first, x, g, totals);
  if constexpr (Taps > 1) multiply_groups<Taps - 2>(line, first, x, g, totals);
}

void multiply_line(const DepthwiseLine& line, const float* x, const float* g, float* totals) {
  multiply_groups<7>(line, 0, x, g, totals);
}

struct LineOperands {
  std::span<const Factors> lines;
  const float* source;
  const float* weights;
  const float* bias;
  float* target;
};

/// Works on several vectors of channels at once, so that independent sums hide the latency of an
/// FMA.
template <int Vectors, class Place>
HWY_INLINE void sum_place(const LineSums::Place& place, Factors step, const LineOperands& in,
                          Place at) {
  Vec sums[Vectors];
  HWY_UNROLL(4)
  for (int vector = 0; vector < Vectors; ++vector)
    sums[vector] = in.bias ? at.load(in.bias + vector * lanes) : splat(0);
  for (const Factors line : in.lines) {
    const float* source = in.source + line.source + place.first.source;
    const float* weight = in.weights + line.weight + place.first.weight;
    for (int64_t left = place.count; left > 0;
         --left, source += step.source, weight += step.weight) {
      HWY_UNROLL(4)
      for (int vector = 0; vector < Vectors; ++vector) {
        sums[vector] = hn::MulAdd(at.load(source + vector * lanes),
                                  at.load(weight + vector * lanes), sums[vector]);
      }
    }
  }
  HWY_UNROLL(4)
  for (int vector = 0; vector < Vectors; ++vector)
    at.store(sums[vector], in.target + vector * lanes);
}

HWY_FLATTEN void sum_line(const LineSums& sums, std::span<const Factors> lines, const float* source,
                          const float* weights, const float* bias, float* target) {
  const int64_t channels = sums.channels;
  const Factors step = sums.step;
  LineOperands in{lines, source, weights, bias, target};
  for (const LineSums::Place place : sums.places) {
    int64_t done = 0;
    for (; done + 4 * lanes <= channels; done += 4 * lanes)
      sum_place<4>(place, step, in, Whole{done});
    sweep(channels - done, [&](auto at) HWY_ATTR {
      at.index += done;
      sum_place<1>(place, step, in, at);
    });
    in.target += channels;
  }
}

}  // namespace
}  // namespace dagweft::onednn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dagweft::onednn {

HWY_EXPORT(multiply_line);
HWY_EXPORT(sum_line);

void add_line_products(const DepthwiseLine& line, const float* x, const float* g, float* totals) {
  HWY_DYNAMIC_DISPATCH(multiply_line)(line, x, g, totals);
}

void convolve_line(const LineSums& sums, std::span<const Factors> lines, const float* source,
                   const float* weights, const float* bias, float* target) {
  HWY_DYNAMIC_DISPATCH(sum_line)(sums, lines, source, weights, bias, target);
}

}  // namespace dagweft::onednn
#endif
