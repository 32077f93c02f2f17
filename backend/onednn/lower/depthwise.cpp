#include <dagweft/backend/onednn/lower/depthwise.hpp>

#include <algorithm>

#include <dagweft/backend/onednn/kernels/depthwise.hpp>

namespace dagweft::onednn {

bool needs_own_depthwise(const Geometry& geometry) {
  const int64_t groups = geometry.groups;
  const bool depthwise =
      groups > 1 && geometry.input[1].size == groups && geometry.output[1].size == groups;
  return depthwise && (geometry.dilation != Sizes{1, 1} || geometry.weight.back().size > 3);
}

void add_depthwise_weight_grad(Lowering& lowering, const Node& node, const Geometry& geometry,
                               const Tensor& gradient, const Tensor& x, const Tensor& result) {
  const DepthwiseLine line{x.size(1),
                           x.size(-1),
                           gradient.size(-1),
                           result.size(-1),
                           geometry.stride.back(),
                           geometry.dilation.back(),
                           geometry.padding.back()};
  const Split split = lowering.plan.split_by(x.shape[0], flops(lowering.graph, node));
  const Operand parts = lowering.plan.partial(result, split);
  const auto run = [=, lines = geometry.links(geometry.rank() - 3), weights = result.elements(),
                    x_step = x.elements() / x.size(0), g_step = gradient.elements() / x.size(0),
                    per_row = x.size(0) / split.extent](const Slice& slice) {
    if (slice.opens) std::fill_n(slice.floats(2), weights, 0.F);
    for (int64_t sample = 0; sample < slice.rows * per_row; ++sample) {
      for (const Link& link : lines) {
        add_line_products(
            line, slice.floats(1) + sample * x_step + link.input * line.inputs * line.channels,
            slice.floats(0) + sample * g_step + link.output * line.outputs * line.channels,
            slice.floats(2) + link.tap * line.taps * line.channels);
      }
    }
  };
  lowering.add(
      node,
      {.split = split, .operands = {reads(gradient), reads(x), parts}, .make_kernel = always(run)});
  lowering.plan.combine(parts, result);
}

}  // namespace dagweft::onednn
