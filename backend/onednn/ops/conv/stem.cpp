#include <dagweft/backend/onednn/ops/conv/stem.hpp>

#include <algorithm>
#include <array>

#include <dagweft/backend/onednn/kernels/copies.hpp>
#include <dagweft/backend/onednn/kernels/implicit_gemm.hpp>

namespace dagweft::onednn {
namespace {

/// Each offset followed by `count` others that lie `step` apart from it.
Sizes with_inner_axis(const Sizes& offsets, int64_t count, int64_t step) {
  Sizes all;
  all.reserve(offsets.size() * count);
  for (const int64_t offset : offsets) {
    for (int64_t index = 0; index < count; ++index) all.push_back(offset + index * step);
  }
  return all;
}

/// Copies the input with its padding to scratch memory, a strip at a time. A line is one position
/// of the output's first spatial axis, and a strip is the input of a few lines.
class Strips {
 public:
  Strips(const PlanBuilder& plan, const Geometry& geometry, const BufferView& x)
      : geometry_(geometry),
        x_(x),
        lines_(geometry.output[2].size),
        line_places_(geometry.output_places() / lines_),
        strip_lines_(std::clamp<int64_t>(places_at_once / line_places_, 1, lines_)) {
    const auto work = static_cast<double>(product(geometry.output).size);
    split_ = plan.split_by(x.shape[0], work);
    if (!plan.shares_evenly(split_.extent)) {
      split_ = plan.split_by(x.size(0) * lines_, work);
      access_ = Access::whole;
    }
    lay_out_strip();
  }

  Split split() const { return split_; }
  TaskOperand input() const { return {x_.buffer, access_}; }
  int64_t scratch_bytes() const { return strip_floats_ * float_bytes; }
  /// Within a window, in the order of the weights' rows.
  std::span<const int64_t> taps() const { return taps_; }

  /// Calls `visit(strip, offsets of its windows, output places before it in the slice)`. The input
  /// is the slice's first operand.
  template <class Visit>
  void for_each(const Slice& slice, Visit visit) const {
    const int64_t per_row = x_.size(0) * lines_ / split_.extent;
    const int64_t first = access_ == Access::whole ? slice.first * per_row : 0;
    auto* strip = static_cast<float*>(slice.scratch);
    for (int64_t done = 0, count = 0; done < slice.rows * per_row; done += count) {
      const int64_t line = (first + done) % lines_;
      count = std::min({strip_lines_, lines_ - line, slice.rows * per_row - done});
      copy(slice.floats(0) + (first + done) / lines_ * (x_.elements() / x_.size(0)), line, count,
           strip);
      visit(strip, std::span(windows_).first(count * line_places_), done * line_places_);
    }
  }

 private:
  static constexpr int64_t places_at_once = 1024;

  /// The length of padded input that so many outputs read along a spatial axis.
  int64_t reach(int64_t axis, int64_t outputs) const {
    return (outputs - 1) * geometry_.stride[axis] +
           (geometry_.weight[axis + 2].size - 1) * geometry_.dilation[axis] + 1;
  }

  /// Makes the axis start at that place of the input, which may lie outside it.
  static void place(BoxAxis& axis, int64_t start, int64_t input_length) {
    axis.first = std::clamp<int64_t>(-start, 0, axis.length);
    axis.end = std::clamp(input_length - start, axis.first, axis.length);
  }

  void lay_out_strip() {
    Shape shape = x_.shape;
    Sizes outputs = sizes_of(geometry_.output);
    shape[0] = 1;
    outputs[2] = strip_lines_;
    for (int64_t axis = 2; axis < x_.rank(); ++axis) shape[axis] = reach(axis - 2, outputs[axis]);
    strip_floats_ = product(shape).size;
    const Sizes strides = strides_of(shape, x_.layout);
    for (const int64_t axis : std::span(x_.layout).subspan(1)) {
      // Channels that are innermost go along with their position.
      if (axis == 1 && x_.layout.back() == 1) continue;
      if (axis == 2) line_axis_ = axis_count_;
      BoxAxis& box = axes_[axis_count_++];
      box = {shape[axis].size, 0, 0, x_.strides()[axis], strides[axis]};
      place(box, axis == 1 ? 0 : -geometry_.padding[axis - 2], x_.size(axis));
    }
    for (int64_t axis = 2; axis < x_.rank(); ++axis) {
      windows_ =
          with_inner_axis(windows_, outputs[axis], strides[axis] * geometry_.stride[axis - 2]);
      taps_ = with_inner_axis(taps_, geometry_.weight[axis].size,
                              strides[axis] * geometry_.dilation[axis - 2]);
    }
    taps_ = with_inner_axis(taps_, x_.size(1), strides[1]);
  }

  void copy(const float* sample, int64_t line, int64_t count, float* strip) const {
    auto axes = axes_;
    BoxAxis& lines = axes[line_axis_];
    const int64_t start = line * geometry_.stride[0] - geometry_.padding[0];
    lines.length = reach(0, count);
    place(lines, start, x_.size(2));
    copy_box(axes[0], std::span(axes).subspan(1, axis_count_ - 1),
             sample + std::clamp<int64_t>(start, 0, x_.size(2)) * lines.source_stride, strip, 0);
  }

  Geometry geometry_;
  BufferView x_;
  int64_t lines_;  ///< In a sample.
  int64_t line_places_;
  int64_t strip_lines_;
  Split split_;  ///< By samples, or by lines if there are too few of those.
  Access access_ = Access::sliced;
  int64_t strip_floats_ = 0;
  std::array<BoxAxis, 4> axes_{};  ///< Of a strip, in memory order.
  size_t axis_count_ = 0;
  size_t line_axis_ = 0;
  Sizes windows_ = {0};
  Sizes taps_ = {0};
};

}  // namespace

bool is_stem(const Geometry& geometry) {
  // Each block of outputs reads all of the weights, so they must stay in the nearest caches.
  constexpr int64_t most_weights = 1 << 15;
  return geometry.groups == 1 && geometry.rank() <= 5 && geometry.taps() > 1 &&
         geometry.input[1].size < 16 && product(geometry.weight).size <= most_weights;
}

void add_stem_forward(Lowering& lowering, const Node& node, const Geometry& geometry,
                      const BufferView& x, const BufferView& weight,
                      const std::optional<BufferView>& bias) {
  const Strips strips(lowering.plan, geometry, x);
  const Epilogue epilogue =
      lowering.absorb_epilogue(node, channels_last(geometry.rank()), {PostOp::relu});
  const BufferView y = lowering.define(epilogue.result(), channels_last(geometry.rank()));
  const auto run = [=, columns = y.size(1), biased = bias.has_value(),
                    relu = !epilogue.post_ops.empty()](const Slice& slice) {
    strips.for_each(slice, [&](const float* strip, auto windows, int64_t done) {
      implicit_gemm({strip, windows, strips.taps(), slice.floats(1),
                     slice.floats(2) + done * columns, columns, biased ? slice.floats(3) : nullptr,
                     0, relu});
    });
  };
  Task task{.split = strips.split(),
            .operands = {strips.input(), reads_whole(weight), writes(y)},
            .make_kernel = always(run, strips.scratch_bytes())};
  if (bias) task.operands.push_back(reads_whole(*bias));
  lowering.add(epilogue.nodes, std::move(task));
}

void add_stem_weight_grad(Lowering& lowering, const Node& node, const Geometry& geometry,
                          const BufferView& gradient, const BufferView& x,
                          const BufferView& result) {
  const Strips strips(lowering.plan, geometry, x);
  const TaskOperand parts = lowering.plan.partial(result, strips.split());
  const int64_t columns = gradient.size(1);
  // This many places of the gradient stay in the L1 cache while all taps pass over them.
  const size_t depth = std::max<int64_t>(6144 / columns, 64);
  const auto run = [=](const Slice& slice) {
    float* totals = slice.floats(2);
    const float* start = slice.opens ? nullptr : totals;
    const float* places = slice.floats(1);
    strips.for_each(slice, [&](const float* strip, auto windows, int64_t /*done*/) {
      for (size_t first = 0; first < windows.size(); first += depth) {
        const auto some = windows.subspan(first, std::min(depth, windows.size() - first));
        implicit_gemm({strip, strips.taps(), some, places, totals, columns, start, columns});
        places += some.size() * columns;
        start = totals;
      }
    });
  };
  lowering.add(node, {.split = strips.split(),
                      .operands = {strips.input(), reads(gradient), parts},
                      .make_kernel = always(run, strips.scratch_bytes())});
  lowering.plan.combine(parts, result);
}

}  // namespace dagweft::onednn
