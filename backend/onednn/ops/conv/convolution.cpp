#include <dagweft/backend/onednn/lowering/rules.hpp>
#include <dagweft/backend/onednn/ops/conv/col2im.hpp>
#include <dagweft/backend/onednn/ops/conv/depthwise.hpp>
#include <dagweft/backend/onednn/ops/conv/direct.hpp>
#include <dagweft/backend/onednn/ops/conv/indirect.hpp>
#include <dagweft/backend/onednn/ops/conv/stem.hpp>
#include <dagweft/backend/onednn/ops/conv/winograd.hpp>
#include <dagweft/backend/onednn/ops/matmul/products.hpp>
#include <dagweft/ir/expr.hpp>

// Picks the method for each pass of a convolution.

namespace dagweft::onednn {
namespace {

/// [kernel..., in, out]: each tap has a matrix that channels-last rows can multiply without a
/// reorder.
Layout weight_layout(int64_t rank) {
  Layout layout = axis_range(2, rank);
  layout.insert(layout.end(), {1, 0});
  return layout;
}

/// `prepare` has taken any stride and padding out of such a convolution.
bool is_matmul(const Geometry& geometry) { return geometry.taps() == 1 && geometry.groups == 1; }

/// Channels-last, except that a stem also reads a plain input as it is.
BufferView convolved_input(Lowering& lowering, Value x, bool stem) {
  const int64_t rank = lowering.graph.type(x).rank();
  if (stem && lowering.as_it_is(x, channels_last(rank)).is_laid_out(plain_layout(rank)))
    return lowering.plain(x);
  return lowering.tensor(x, channels_last(rank));
}

void lower_forward(Lowering& lowering, const Node& node) {
  const Geometry geometry = *geometry_of(lowering.graph, node);
  const bool stem = is_stem(geometry) && !suits_winograd(lowering, node, geometry);
  const BufferView x = convolved_input(lowering, node.inputs[0], stem);
  const BufferView weight = lowering.tensor(node.inputs[1], weight_layout(geometry.rank()));
  std::optional<BufferView> bias;
  if (node.inputs.size() > 2) bias = lowering.plain(node.inputs[2]);
  if (stem) return add_stem_forward(lowering, node, geometry, x, weight, bias);
  if (is_matmul(geometry)) return add_row_product(lowering, node, {x, weight, false, bias});
  if (has_few_output_channels(geometry))
    return add_col2im_forward(lowering, node, geometry, x, bias);
  if (needs_own_depthwise(lowering.plan, geometry))
    return add_depthwise(lowering, node, geometry, x, weight, bias);
  if (has_narrow_groups(geometry))
    return add_narrow_groups(lowering, node, geometry, x, weight, bias);
  const auto add =
      suits_winograd(lowering, node, geometry) ? add_winograd_forward : add_direct_forward;
  add(lowering, node, geometry, x, weight, bias);
}

void lower_input_grad(Lowering& lowering, const Node& node) {
  const Geometry geometry = *geometry_of(lowering.graph, node);
  const BufferView gradient = lowering.tensor(node.inputs[0], channels_last(geometry.rank()));
  const BufferView weight = lowering.tensor(node.inputs[1], weight_layout(geometry.rank()));
  if (is_matmul(geometry)) return add_row_product(lowering, node, {gradient, weight, true});
  if (has_few_input_channels(geometry))
    return add_col2im_input_grad(lowering, node, geometry, gradient);
  if (needs_own_depthwise(lowering.plan, geometry))
    return add_depthwise(lowering, node, geometry, gradient, weight, std::nullopt);
  if (has_narrow_groups(geometry))
    return add_narrow_groups(lowering, node, geometry, gradient, weight, std::nullopt);
  const bool by_winograd = suits_winograd(lowering, node, geometry);
  if (by_winograd || suits_phases(lowering.plan, geometry)) {
    Layout transposed = weight.layout;
    std::swap(transposed.end()[-1], transposed.end()[-2]);
    const auto add = by_winograd ? add_winograd_input_grad : add_input_grad_by_phases;
    return add(lowering, node, geometry, gradient, lowering.tensor(node.inputs[1], transposed));
  }
  add_direct_input_grad(lowering, node, geometry, gradient, weight);
}

void lower_weight_grad(Lowering& lowering, const Node& node) {
  const Geometry geometry = *geometry_of(lowering.graph, node);
  const BufferView gradient = lowering.tensor(node.inputs[0], channels_last(geometry.rank()));
  const bool stem = is_stem(geometry) && !suits_winograd(lowering, node, geometry);
  const BufferView x = convolved_input(lowering, node.inputs[1], stem);
  if (has_few_output_channels(geometry))
    return add_col2im_weight_grad(lowering, node, geometry, gradient, x);
  const BufferView result = lowering.define(node.outputs[0], weight_layout(geometry.rank()));
  if (stem) return add_stem_weight_grad(lowering, node, geometry, gradient, x, result);
  if (is_matmul(geometry)) return add_dense_weight_grad(lowering, node, x, gradient, result);
  if (needs_own_depthwise_weight_grad(lowering.plan, geometry))
    return add_depthwise_weight_grad(lowering, node, geometry, gradient, x, result);
  if (has_groups_that_share_vectors(geometry))
    return add_narrow_groups_weight_grad(lowering, node, geometry, gradient, x, result);
  const auto add =
      suits_winograd(lowering, node, geometry) ? add_winograd_weight_grad : add_direct_weight_grad;
  add(lowering, node, geometry, gradient, x, result);
}

}  // namespace

Rules convolution_rules() {
  return {{OpId::convolution, lower_forward},
          {OpId::convolution_input_grad, lower_input_grad},
          {OpId::convolution_weight_grad, lower_weight_grad}};
}

}  // namespace dagweft::onednn
