#include <dagweft/backend/onednn/ops/conv/conv_weight_grad_rows.hpp>

#include <algorithm>

#include <dagweft/backend/onednn/kernels/copies.hpp>
#include <dagweft/backend/onednn/kernels/implicit_gemm.hpp>
#include <dagweft/ir/expr.hpp>

namespace dagweft::onednn {
namespace {

/// A group's gradient has a row for each tap and input channel. These are their offsets in a
/// window.
Sizes offsets_in_window(const Geometry& geometry) {
  const int64_t tap_stride = geometry.dilation.back() * geometry.input[1].size;
  Sizes offsets;
  for (int64_t tap = 0; tap < geometry.weight.back().size; ++tap) {
    for (int64_t channel = 0; channel < geometry.weight[1].size; ++channel)
      offsets.push_back(tap * tap_stride + channel);
  }
  return offsets;
}

Sizes offsets_of_windows(const Geometry& geometry) {
  Sizes offsets = axis_range(0, geometry.output.back().size);
  for (int64_t& offset : offsets) offset *= geometry.stride.back() * geometry.input[1].size;
  return offsets;
}

/// One line of the input, with its padding.
BoxAxis padded_line(const Geometry& geometry) {
  const int64_t channels = geometry.input[1].size;
  const int64_t before = geometry.padding.back();
  const int64_t end = before + geometry.input.back().size;
  return {end + geometry.padding_end.back(), before, end, channels, channels};
}

/// Adds the products of a line of the input and one of the output's gradient to the `totals`
/// [taps along the line, in, out] of the taps that connect them.
auto line_products(const Geometry& geometry) {
  const int64_t in_group = geometry.weight[1].size;
  const int64_t filters = geometry.output[1].size;
  return [=, padded = padded_line(geometry), rows = offsets_in_window(geometry),
          windows = offsets_of_windows(geometry),
          groups = geometry.groups](const float* x, const float* g, float* totals, float* line) {
    // That many rows of the gradient stay in the L1 cache while all taps pass over them.
    constexpr size_t depth = 64;
    copy_box(padded, {}, x, line, 0);
    for (size_t first = 0; first < windows.size(); first += depth) {
      const auto some = std::span(windows).subspan(first, std::min(depth, windows.size() - first));
      for (int64_t group = 0; group < groups; ++group) {
        const int64_t column = group * (filters / groups);
        implicit_gemm({.a = line + group * in_group,
                       .rows = rows,
                       .steps = some,
                       .b = g + first * filters + column,
                       .c = totals + column,
                       .columns = filters / groups,
                       .start = totals + column,
                       .start_stride = filters,
                       .stride = filters});
      }
    }
  };
}

}  // namespace

void add_conv_weight_grad_rows(Lowering& lowering, const Node& node, const Geometry& geometry,
                               const BufferView& gradient, const BufferView& x,
                               const BufferView& result) {
  const Split split = lowering.plan.split_by(x.shape[0], flops(lowering.graph, node));
  const TaskOperand parts = lowering.plan.partial(result, split);
  const Link lengths{x.size(-1) * x.size(1), gradient.size(-1) * gradient.size(1),
                     result.size(-1) * result.size(0) * result.size(1)};
  const auto run = [=, add = line_products(geometry), lines = geometry.links(geometry.rank() - 3),
                    weights = result.elements(), x_step = x.elements() / x.size(0),
                    g_step = gradient.elements() / x.size(0),
                    per_row = x.size(0) / split.extent](const Slice& slice) {
    if (slice.opens) std::fill_n(slice.floats(2), weights, 0.F);
    for (int64_t sample = 0; sample < slice.rows * per_row; ++sample) {
      for (const Link& link : lines) {
        add(slice.floats(1) + sample * x_step + link.input * lengths.input,
            slice.floats(0) + sample * g_step + link.output * lengths.output,
            slice.floats(2) + link.tap * lengths.tap, static_cast<float*>(slice.scratch));
      }
    }
  };
  lowering.add(
      node, {.split = split,
             .operands = {reads(gradient), reads(x), parts},
             .make_kernel = always(run, padded_line(geometry).length * x.size(1) * float_bytes)});
  lowering.plan.combine(parts, result);
}

}  // namespace dagweft::onednn
