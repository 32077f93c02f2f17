#include <dagweft/backend/onednn/kernels/depthwise_windows.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dagweft/backend/onednn/kernels/depthwise_windows.cpp"
#include <hwy/foreach_target.h>

#include <dagweft/backend/onednn/kernels/tile-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace dagweft::onednn::HWY_NAMESPACE {
namespace {

/// Slides along a line for one vector of channels, with the taps of `Rows` lines in registers. In a
/// padded line, `input = output * Stride + tap`.
template <int Taps, int Stride, int Rows>
class Window {
 public:
  /// The first `repeated` lanes were summed with the vector before. If it `adds`, the results are
  /// added to those of other lines.
  HWY_INLINE Window(const DepthwiseLine& line, const DepthwiseOperands& in, int64_t channel,
                    size_t repeated, bool adds)
      : line_(line), own_(in.own + channel), repeated_(repeated), adds_(adds) {
    unrolled<Rows>([&](int row) HWY_ATTR {
      sources_[row] = in.source + in.lines[row].source + channel;
      weights_[row] = in.weights + in.lines[row].weight + channel;
    });
  }

  /// `sums[age]` belongs to the output that was begun that many steps ago.
  HWY_INLINE void forward(Vec bias) {
    load_taps();
    Vec sums[spanned];
    unrolled<spanned>([&](int index) HWY_ATTR { sums[index] = bias; });
    for (int64_t step = 0; step < line_.outputs + spanned - 1; ++step) {
      for_inputs(step, [&](int row, int tap, Vec x) HWY_ATTR {
        sums[tap / Stride] = hn::MulAdd(x, taps_[row][tap], sums[tap / Stride]);
      });
      if (step >= spanned - 1) finish(step - spanned + 1, line_.outputs, sums[spanned - 1]);
      age(sums, bias);
    }
  }

  /// `sums[tap]` belongs to the input that the present output reaches through that tap.
  HWY_INLINE void input_grad() {
    load_taps();
    Vec sums[Taps];
    unrolled<Taps>([&](int tap) HWY_ATTR { sums[tap] = splat(0); });
    for (int64_t step = 0; step * Stride < line_.inputs + line_.padding; ++step) {
      if (step < line_.outputs) {
        unrolled<Rows>([&](int row) HWY_ATTR {
          const Vec g = hn::LoadU(floats, sources_[row] + step * line_.channels);
          unrolled<Taps>([&](int tap)
                             HWY_ATTR { sums[tap] = hn::MulAdd(g, taps_[row][tap], sums[tap]); });
        });
      }
      unrolled<Stride>([&](int tap) HWY_ATTR {
        const int64_t input = step * Stride + tap - line_.padding;
        if (is_input(input)) finish(input, line_.inputs, sums[tap]);
      });
      unrolled<Taps>([&](int tap) HWY_ATTR {
        sums[tap] = tap + Stride < Taps ? sums[(tap + Stride) % Taps] : splat(0);
      });
    }
  }

  HWY_INLINE void weight_grad() {
    for_taps([&](Vec& tap, float* /*total*/) HWY_ATTR { tap = splat(0); });
    Vec gradients[spanned];
    unrolled<spanned>([&](int index) HWY_ATTR { gradients[index] = splat(0); });
    for (int64_t step = 0; step < line_.outputs + spanned - 1; ++step) {
      age(gradients,
          step < line_.outputs ? hn::LoadU(floats, own_ + step * line_.channels) : splat(0));
      for_inputs(step, [&](int row, int tap, Vec x) HWY_ATTR {
        taps_[row][tap] = hn::MulAdd(x, gradients[tap / Stride], taps_[row][tap]);
      });
    }
    for_taps([&](Vec& tap, float* total)
                 HWY_ATTR { hn::StoreU(added(total, tap), floats, total); });
  }

 private:
  /// The outputs that an input can reach.
  static constexpr int spanned = (Taps + Stride - 1) / Stride;

  template <class Body>
  HWY_INLINE void for_taps(Body body) {
    unrolled<Rows>([&](int row) HWY_ATTR {
      unrolled<Taps>([&](int tap)
                         HWY_ATTR { body(taps_[row][tap], weights_[row] + tap * line_.channels); });
    });
  }

  HWY_INLINE void load_taps() {
    for_taps([](Vec& tap, const float* weight) HWY_ATTR { tap = hn::LoadU(floats, weight); });
  }

  HWY_INLINE bool is_input(int64_t place) const {
    return static_cast<uint64_t>(place) < static_cast<uint64_t>(line_.inputs);
  }

  /// Loads a step's inputs, and visits each with the taps through which it reaches an output.
  template <class Body>
  HWY_INLINE void for_inputs(int64_t step, Body body) const {
    unrolled<Stride>([&](int phase) HWY_ATTR {
      const int64_t input = step * Stride + phase - line_.padding;
      if (!is_input(input)) return;
      unrolled<Rows>([&](int row) HWY_ATTR {
        const Vec x = hn::LoadU(floats, sources_[row] + input * line_.channels);
        unrolled<Taps>([&](int tap) HWY_ATTR {
          if (tap % Stride == phase) body(row, tap, x);
        });
      });
    });
  }

  static HWY_INLINE void age(Vec (&window)[spanned], Vec newest) {
    unrolled<spanned - 1>(
        [&](int index) HWY_ATTR { window[spanned - 1 - index] = window[spanned - 2 - index]; });
    window[0] = newest;
  }

  HWY_INLINE Vec added(const float* total, Vec sum) const {
    return hn::LoadU(floats, total) + hn::IfThenZeroElse(hn::FirstN(floats, repeated_), sum);
  }

  HWY_INLINE void finish(int64_t place, int64_t length, Vec sum) const {
    float* const target = own_ + place * line_.channels;
    // The next line may be in main memory.
    __builtin_prefetch(target + length * line_.channels, 0, 2);
    hn::StoreU(adds_ ? added(target, sum) : sum, floats, target);
  }

  DepthwiseLine line_;
  float* own_;
  size_t repeated_;
  bool adds_;
  const float* sources_[Rows];
  float* weights_[Rows];
  Vec taps_[Rows][Taps];
};

/// Takes the lines `Rows` at a time, and the remainder in a smaller group. The last vector of
/// channels overlaps the one before it.
template <DepthwisePass Pass, int Taps, int Stride, int Rows>
HWY_FLATTEN HWY_NOINLINE void slide(DepthwiseLine line, DepthwiseOperands in, bool adds) {
  for (; in.lines.size() >= Rows; in.lines = in.lines.subspan(Rows), adds = true) {
    for (int64_t done = 0; done < line.channels; done += lanes) {
      const int64_t channel = HWY_MIN(done, line.channels - lanes);
      Window<Taps, Stride, Rows> window(line, in, channel, done - channel, adds);
      if constexpr (Pass == DepthwisePass::forward) {
        window.forward(in.bias && !adds ? hn::LoadU(floats, in.bias + channel) : splat(0));
      } else if constexpr (Pass == DepthwisePass::input_grad) {
        window.input_grad();
      } else {
        window.weight_grad();
      }
    }
  }
  if constexpr (Rows > 1) {
    if (!in.lines.empty()) slide<Pass, Taps, Stride, Rows - 1>(line, in, adds);
  }
}

template <DepthwisePass Pass, int Taps, int Stride>
void slide_all(const DepthwiseLine& line, const DepthwiseOperands& in) {
  // The taps take about two thirds of the registers.
  slide<Pass, Taps, Stride, HWY_MIN((lanes >= 16 ? 21 : 10) / Taps, 3)>(line, in, false);
}

template <DepthwisePass Pass, int Taps = 3>
DepthwiseKernel lookup_taps(const DepthwiseLine& line) {
  if constexpr (Taps > 7) {
    return nullptr;
  } else {
    if (line.taps != Taps) return lookup_taps<Pass, Taps + 2>(line);
    return line.stride == 1 ? slide_all<Pass, Taps, 1> : slide_all<Pass, Taps, 2>;
  }
}

DepthwiseKernel lookup_depthwise(DepthwisePass pass, const DepthwiseLine& line) {
  // Narrower targets would only lengthen the build.
  if constexpr (lanes >= 8) {
    if (line.dilation != 1 || line.stride > 2 || line.channels < lanes) return nullptr;
    if (pass == DepthwisePass::forward) return lookup_taps<DepthwisePass::forward>(line);
    if (pass == DepthwisePass::input_grad) return lookup_taps<DepthwisePass::input_grad>(line);
    return lookup_taps<DepthwisePass::weight_grad>(line);
  }
  return nullptr;
}

}  // namespace
}  // namespace dagweft::onednn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dagweft::onednn {

HWY_EXPORT(lookup_depthwise);

DepthwiseKernel find_depthwise_kernel(DepthwisePass pass, const DepthwiseLine& line) {
  return HWY_DYNAMIC_DISPATCH(lookup_depthwise)(pass, line);
}

}  // namespace dagweft::onednn
#endif
