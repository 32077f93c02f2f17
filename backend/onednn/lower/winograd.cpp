#include <dagweft/backend/onednn/lower/winograd.hpp>

#include <algorithm>

#include <dagweft/backend/onednn/lower/winograd_bands.hpp>
#include <dagweft/backend/onednn/lower/winograd_slices.hpp>

namespace dagweft::onednn {
namespace {

/// Transformed weights are four times as large, and by slices each thread reads all of them and
/// sums their gradient in a copy.
bool has_light_filters(const PlanBuilder& plan, const Geometry& geometry) {
  const int64_t filters = geometry.input[1].size * geometry.output[1].size;
  const int64_t activations = product(geometry.input).size + product(geometry.output).size;
  return winograd_points * filters * plan.threads() <= 2 * activations;
}

auto convolving_method(const PlanBuilder& plan, const Geometry& geometry) {
  return has_light_filters(plan, geometry) ? add_convolving_by_slices : add_convolving_by_bands;
}

}  // namespace

bool suits_winograd(const PlanBuilder& plan, const Geometry& geometry) {
  // With fewer, transforming a band of weights takes longer than its product saves.
  constexpr int64_t least_banded_tiles = 12;
  constexpr int64_t least_channels_per_thread = 16;
  const Sizes ones = {1, 1};
  if (geometry.stride != ones || geometry.dilation != ones || geometry.groups != 1 ||
      geometry.weight[2].size != 3 || geometry.weight[3].size != 3) {
    return false;
  }
  const Tiled tiled = Tiled::forward(plan, geometry);
  const int64_t places = geometry.output[0].size * geometry.output_places();
  const bool tiles_are_full = 2 * places > tiled.tiles * winograd_tile * winograd_tile;
  const int64_t channels = std::min(tiled.from.channels, tiled.to.channels);
  // The products grow with both counts of channels, and the transforms with their sum.
  const int64_t harmonic_mean = 2 * tiled.filters() / (tiled.from.channels + tiled.to.channels);
  if (harmonic_mean < plan.tuning().winograd_channels || !tiles_are_full) return false;
  return has_light_filters(plan, geometry) ||
         (tiled.tiles >= least_banded_tiles &&
          channels >= least_channels_per_thread * std::max(plan.threads(), 4));
}

void add_winograd_forward(Lowering& lowering, const Node& node, const Geometry& geometry,
                          const Tensor& x, const Tensor& weight,
                          const std::optional<Tensor>& bias) {
  convolving_method(lowering.plan, geometry)(
      lowering, node, Tiled::forward(lowering.plan, geometry), {x, weight, false, bias});
}

void add_winograd_input_grad(Lowering& lowering, const Node& node, const Geometry& geometry,
                             const Tensor& gradient, const Tensor& weight) {
  convolving_method(lowering.plan, geometry)(
      lowering, node, Tiled::backward(lowering.plan, geometry), {gradient, weight, true});
}

void add_winograd_weight_grad(Lowering& lowering, const Node& node, const Geometry& geometry,
                              const Tensor& gradient, const Tensor& x, const Tensor& result) {
  const auto add = has_light_filters(lowering.plan, geometry) ? add_filter_grad_by_slices
                                                              : add_filter_grad_by_bands;
  add(lowering, node, Tiled::forward(lowering.plan, geometry), gradient, x, result);
}

}  // namespace dagweft::onednn
