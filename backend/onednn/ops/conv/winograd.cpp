#include <dagweft/backend/onednn/ops/conv/winograd.hpp>

#include <algorithm>

#include <dagweft/backend/onednn/lowering/sharing.hpp>
#include <dagweft/backend/onednn/ops/conv/direct.hpp>
#include <dagweft/backend/onednn/ops/conv/winograd_bands.hpp>
#include <dagweft/backend/onednn/ops/conv/winograd_slices.hpp>
#include <dagweft/support/cores.hpp>

namespace dagweft::onednn {
namespace {

/// Whether the weights are small enough to split the work by images. Transformed weights are four
/// times as large, and each thread then reads all of them and keeps its own copy of their gradient.
bool has_light_filters(const PlanBuilder& plan, const Geometry& geometry) {
  const Tiled tiled = Tiled::forward(plan, geometry);
  const int64_t activations = product(geometry.input).size + product(geometry.output).size;
  return tiled.depth_taps * tiled.points() * tiled.filters() * plan.threads() <= 2 * activations;
}

bool has_winograd_filters(const Geometry& geometry) {
  const auto is_three = [](const Dim& length) { return length.size == 3; };
  // A volume's filters may have any depth.
  const auto tiled_axes = std::span(geometry.weight).last(geometry.rank() == 3 ? 1 : 2);
  return geometry.rank() <= 5 && product(geometry.stride) == 1 && geometry.groups == 1 &&
         std::ranges::all_of(tiled_axes, is_three);
}

/// Whether threads take bands of channels, and not images.
bool has_bands(const PlanBuilder& plan, const Geometry& geometry) {
  // With fewer than this, transforming a band of weights costs more time than Winograd saves in its
  // product.
  constexpr int64_t least_banded_tiles = 12;
  constexpr int64_t least_channels_per_thread = 16;
  const Tiled tiled = Tiled::forward(plan, geometry);
  return !has_light_filters(plan, geometry) && tiled.tiles >= least_banded_tiles &&
         std::min(tiled.from.channels, tiled.to.channels) >=
             least_channels_per_thread * std::max(plan.threads(), 4);
}

auto convolving_method(const PlanBuilder& plan, const Geometry& geometry) {
  return has_bands(plan, geometry) ? winograd_by_bands : winograd_by_slices;
}

}  // namespace

bool suits_winograd(const PlanBuilder& plan, const Geometry& geometry) {
  if (!has_winograd_filters(geometry)) return false;
  const Tiled tiled = Tiled::forward(plan, geometry);
  const int64_t places = geometry.output[0].size * geometry.output_places();
  const int64_t room = tiled.tiles * tiled.outputs_per_tile();
  // F(4, 3) on a signal saves less than F(4x4, 3x3), so it needs fuller tiles and more channels.
  const bool tiles_are_full = tiled.to.flat ? 4 * places > 3 * room : 2 * places > room;
  const int64_t least_channels = plan.tuning().winograd_channels * (tiled.to.flat ? 2 : 1);
  // The matmuls' cost grows with the product of the two channel counts, and the transforms' with
  // their sum.
  const int64_t harmonic_mean = 2 * tiled.filters() / (tiled.from.channels + tiled.to.channels);
  if (harmonic_mean < least_channels || !tiles_are_full) return false;
  // Where the threads are too many for bands, each reading all of the weights still beats a direct
  // convolution.
  constexpr int64_t least_tiles_per_thread = 8;
  const bool repays_reading =
      plan.threads() >= many_threads && tiled.tiles >= least_tiles_per_thread * plan.threads() &&
      tiled.depth_taps * tiled.points() * tiled.filters() * float_bytes <= 5 * core_cache_bytes();
  return has_light_filters(plan, geometry) || has_bands(plan, geometry) || repays_reading;
}

void add_winograd_forward(Lowering& lowering, const Node& node, const Geometry& geometry,
                          const BufferView& x, const BufferView& weight,
                          const std::optional<BufferView>& bias) {
  PlanBuilder& plan = lowering.plan;
  const Epilogue epilogue = lowering.absorb_epilogue(node, x.layout, {PostOp::relu});
  const BufferView source = plan.bf16.as_stored(x);
  const Convolving operands{source, weight, lowering.define(epilogue.result(), x.layout), bias,
                            !epilogue.post_ops.empty()};
  lowering.add(epilogue.nodes, convolving_method(plan, geometry)(
                                   plan, Tiled::forward(plan, geometry, source.dtype), operands));
}

void add_winograd_input_grad(Lowering& lowering, const Node& node, const Geometry& geometry,
                             const BufferView& gradient, const BufferView& weight) {
  PlanBuilder& plan = lowering.plan;
  const Convolving operands{gradient, weight, lowering.define(node.outputs[0], gradient.layout)};
  lowering.add(node,
               convolving_method(plan, geometry)(plan, Tiled::backward(plan, geometry), operands));
}

void add_winograd_weight_grad(Lowering& lowering, const Node& node, const Geometry& geometry,
                              const BufferView& gradient, const BufferView& x,
                              const BufferView& result) {
  const bool by_bands = has_bands(lowering.plan, geometry);
  // For heavy filters, a transformed gradient for each thread would cost as much as it saves.
  if (!by_bands && !has_light_filters(lowering.plan, geometry))
    return add_direct_weight_grad(lowering, node, geometry, gradient, x, result);
  const auto add = by_bands ? add_filter_grad_by_bands : add_filter_grad_by_slices;
  const BufferView source = lowering.plan.bf16.as_stored(x);
  add(lowering, node, Tiled::forward(lowering.plan, geometry, source.dtype), gradient, source,
      result);
}

}  // namespace dagweft::onednn
