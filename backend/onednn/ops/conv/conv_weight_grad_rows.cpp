#include <dagweft/backend/onednn/ops/conv/conv_weight_grad_rows.hpp>

#include <algorithm>

#include <dagweft/backend/onednn/kernels/copies.hpp>
#include <dagweft/backend/onednn/kernels/small_gemm.hpp>

namespace dagweft::onednn {
namespace {

/// A group's gradient has a row for each tap and input channel. One matmul covers as many of those
/// rows as are evenly spaced in the input.
SmallGemm window_product(const Geometry& geometry) {
  const int64_t channels = geometry.input[1].size;
  const int64_t in_group = geometry.weight[1].size;
  const int64_t filters = geometry.output[1].size;
  const int64_t tap_stride = geometry.dilation.back() * channels;
  const bool takes_all_taps = in_group == 1 || in_group == tap_stride;
  return {.m = takes_all_taps ? geometry.weight.back().size * in_group : in_group,
          .k = geometry.output.back().size,
          .n = filters / geometry.groups,
          .a_row_stride = in_group == 1 ? tap_stride : 1,
          .a_column_stride = geometry.stride.back() * channels,
          .b_row_stride = filters,
          .c_row_stride = filters};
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
  const int64_t channels = geometry.input[1].size;
  const int64_t in_group = geometry.weight[1].size;
  return [=, padded = padded_line(geometry), product = window_product(geometry),
          groups = geometry.groups, rows = geometry.weight.back().size * in_group,
          tap_stride = geometry.dilation.back() * channels](const float* x, const float* g,
                                                            float* totals, float* line) {
    copy_box(padded, {}, x, line, 0);
    for (int64_t group = 0; group < groups; ++group) {
      for (int64_t row = 0; row < rows; row += product.m) {
        float* sums = totals + row * product.c_row_stride + group * product.n;
        small_gemm(product, line + row / in_group * tap_stride + group * in_group,
                   g + group * product.n, sums, product.c_row_stride, sums);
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
