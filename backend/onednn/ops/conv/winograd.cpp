#include <dagweft/backend/onednn/ops/conv/winograd.hpp>

#include <algorithm>
#include <bit>

#include <dagweft/backend/onednn/lowering/sharing.hpp>
#include <dagweft/backend/onednn/ops/conv/direct.hpp>
#include <dagweft/backend/onednn/ops/conv/winograd_bands.hpp>
#include <dagweft/backend/onednn/ops/conv/winograd_slices.hpp>
#include <dagweft/support/cores.hpp>

namespace dagweft::onednn {
namespace {

/// Whether the filters are 3x3 in their last two axes, or a signal's 3 taps, and have no stride.
bool has_three_taps(const Geometry& geometry) {
  const auto is_three = [](const Dim& length) { return length.size == 3; };
  const auto tiled_axes = std::span(geometry.weight).last(geometry.rank() == 3 ? 1 : 2);
  return product(geometry.stride) == 1 && std::ranges::all_of(tiled_axes, is_three);
}

bool has_full_tiles(const Geometry& geometry, const Tiled& tiled) {
  const int64_t places = geometry.output[0].size * geometry.output_places();
  const int64_t room = tiled.tiles * tiled.outputs_per_tile();
  // F(4, 3) on a signal saves less than F(4x4, 3x3), so it needs fuller tiles.
  return tiled.to.flat ? 4 * places > 3 * room : 2 * places > room;
}

/// The time of a pass over that of a direct convolution, for filters where the saving is less sure.
double relative_cost(const Geometry& geometry, const Tiled& tiled) {
  // In multiplications, for each transformed element.
  constexpr double image_cost = 7;
  constexpr double weight_cost = 12;
  const auto from = static_cast<double>(round_up(tiled.from.channels, panel_width));
  const auto to = static_cast<double>(round_up(tiled.to.channels, panel_width));
  const auto tiles = static_cast<double>(tiled.tiles);
  const double transforms = static_cast<double>(tiled.points()) *
                            (image_cost * tiles * (from + to) + weight_cost * from * to);
  double cost = 0;
  for (const TiledPart& part : tiled.parts)
    cost += transforms + tiles * from * to *
                             static_cast<double>(tiled.points() - std::popcount(part.zero_points));
  return cost / static_cast<double>(geometry.output[0].size * geometry.output_places() *
                                    product(geometry.weight).size);
}

/// In training the two break even a little above 1, since direct gradients run below the peak rate.
/// Inference holds on to its transformed weights, so it needs a saving that is worth their memory.
double most_cost(const Lowering& lowering, const Node& node) {
  const auto is_read_in_backward = [&](Value value) {
    return std::ranges::any_of(lowering.uses.readers(value), [](const Node* reader) {
      return reader->provenance.phase == Phase::backward;
    });
  };
  return std::ranges::any_of(node.inputs, is_read_in_backward) ? 1.05 : 0.6;
}

/// Whether threads take bands of channels, and not images.
bool has_bands(const PlanBuilder& plan, const Geometry& geometry) {
  // With fewer than this, transforming a band of weights costs more time than Winograd saves in its
  // product.
  constexpr int64_t least_banded_tiles = 12;
  constexpr int64_t least_channels_per_thread = 16;
  const Tiled tiled = Tiled::forward(plan, geometry);
  return !tiled.has_light_filters(plan) && tiled.tiles >= least_banded_tiles &&
         std::min(tiled.from.channels, tiled.to.channels) >=
             least_channels_per_thread * std::max(plan.threads(), 4);
}

auto convolving_method(const PlanBuilder& plan, const Geometry& geometry) {
  return has_bands(plan, geometry) ? winograd_by_bands : winograd_by_slices;
}

}  // namespace

bool suits_winograd(const Lowering& lowering, const Node& node, const Geometry& geometry) {
  const PlanBuilder& plan = lowering.plan;
  if (!winograd_form_of(geometry)) return false;
  const Tiled tiled = Tiled::forward(plan, geometry);
  // The other filters save about as much as bf16 does.
  const bool saves = has_three_taps(geometry)
                         ? has_full_tiles(geometry, tiled)
                         : plan.precision_for(widest_vector) == Precision::f32 &&
                               relative_cost(geometry, tiled) <= most_cost(lowering, node);
  const int64_t least_channels = plan.tuning().winograd_channels * (tiled.to.flat ? 2 : 1);
  // The matmuls' cost grows with the product of the two channel counts, and the transforms' with
  // their sum.
  const int64_t harmonic_mean = 2 * tiled.filters() / (tiled.from.channels + tiled.to.channels);
  if (harmonic_mean < least_channels || !saves) return false;
  // Where the threads are too many for bands, each reading all of the weights still beats a direct
  // convolution.
  constexpr int64_t least_tiles_per_thread = 8;
  const bool repays_reading = plan.threads() >= many_threads &&
                              tiled.tiles >= least_tiles_per_thread * plan.threads() &&
                              tiled.transformed_weights() * float_bytes <= 5 * core_cache_bytes();
  return tiled.has_light_filters(plan) || has_bands(plan, geometry) || repays_reading;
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
  // Otherwise each thread has a copy of the gradient.
  if (!by_bands &&
      result.elements() * lowering.plan.threads() > 2 * (x.elements() + gradient.elements()))
    return add_direct_weight_grad(lowering, node, geometry, gradient, x, result);
  const auto add = by_bands ? add_filter_grad_by_bands : add_filter_grad_by_slices;
  const BufferView source = lowering.plan.bf16.as_stored(x);
  add(lowering, node, Tiled::forward(lowering.plan, geometry, source.dtype), gradient, source,
      result);
}

}  // namespace dagweft::onednn
