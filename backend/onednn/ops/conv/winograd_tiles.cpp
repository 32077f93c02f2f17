#include <dagweft/backend/onednn/ops/conv/winograd_tiles.hpp>

#include <algorithm>
#include <tuple>

#include <dagweft/backend/planner.hpp>

namespace dagweft::onednn {
namespace {

/// One phase of the stride along one axis.
struct AxisPhase {
  TileAxis from;
  TileAxis to;
  int64_t first_tap = 0;
  TapAxis taps;
};

/// The phases of a tiled axis. Their taps are counted in places of the filter.
std::vector<AxisPhase> phases_along(const Geometry& geometry, size_t axis, WinogradForm form,
                                    bool forward) {
  const int64_t stride = geometry.stride[axis];
  const int64_t dilation = geometry.dilation[axis];
  const int64_t padding = geometry.padding[axis];
  const int64_t inputs = geometry.input[axis + 2].size;
  const int64_t outputs = geometry.output[axis + 2].size;
  const int64_t length = geometry.weight[axis + 2].size;
  const int64_t places = forward ? outputs : (inputs + stride - 1) / stride;
  const int64_t tiles = round_up(places, form.outputs() * dilation) / form.outputs();
  const int64_t tap_spacing = product(std::span(geometry.weight).subspan(axis + 3)).size;
  std::vector<AxisPhase> phases;
  for (int64_t phase = 0; phase < stride; ++phase) {
    TileAxis input{inputs, tiles, padding - phase, dilation, stride};
    TileAxis output{outputs, tiles, 0, dilation};
    int64_t first = phase;
    if (!forward) {
      // The phase is that of the input's places, so each has equally many tiles.
      input.padding = -phase;
      output.padding = (form.taps - 1) * dilation - (phase + padding) / stride;
      first = (phase + padding) % stride + (form.taps - 1) * stride;
      // Where it can, a phase with fewer taps takes the tiles of the last one.
      if (first >= length && (phase + padding) / stride < (stride - 1 + padding) / stride) {
        --output.padding;
        first -= stride;
      }
    }
    const int64_t step = forward ? stride : -stride;
    TapAxis taps{step * tap_spacing, 0};
    for (int64_t tap = 0, place = first; tap < form.taps; ++tap, place += step)
      taps.present |= place >= 0 && place < length ? 1U << tap : 0;
    phases.push_back(
        {forward ? input : output, forward ? output : input, first * tap_spacing, taps});
  }
  return phases;
}

/// Each tap along the depth of a volume is like a phase.
std::vector<AxisPhase> depth_taps_of(const Geometry& geometry, bool forward) {
  if (geometry.rank() < 5) return {AxisPhase()};
  const int64_t sources = (forward ? geometry.input : geometry.output)[2].size;
  const int64_t targets = (forward ? geometry.output : geometry.input)[2].size;
  const int64_t count = geometry.weight[2].size;
  std::vector<AxisPhase> taps;
  for (int64_t tap = 0; tap < count; ++tap) {
    const int64_t padding = geometry.padding[0] - tap * geometry.dilation[0];
    taps.push_back({{sources, targets, forward ? padding : -padding},
                    {targets, targets},
                    tap * geometry.taps() / count});
  }
  return taps;
}

/// The first point has just the first tap, and the last point just the last.
uint64_t zero_points_of(const Filters& filters) {
  const int side = filters.form.side();
  const auto is_zero = [&](const TapAxis& axis, int point) {
    return (point == 0 && (axis.present & 1) == 0) ||
           (point == side - 1 && axis.present >> (filters.form.taps - 1) == 0);
  };
  uint64_t bits = 0;
  for (int point = 0; point < side * (filters.flat ? 1 : side); ++point) {
    const bool is_absent =
        filters.flat ? is_zero(filters.across, point)
                     : is_zero(filters.across, point / side) || is_zero(filters.down, point % side);
    bits |= static_cast<uint64_t>(is_absent) << point;
  }
  return bits;
}

std::vector<TiledPart> parts_of(const Geometry& geometry, bool forward, DType of_source) {
  const WinogradForm form = *winograd_form_of(geometry);
  const size_t axes = geometry.stride.size();
  const bool flat = axes == 1;
  const int64_t from = (forward ? geometry.input : geometry.output)[1].size;
  const int64_t to = (forward ? geometry.output : geometry.input)[1].size;
  const std::vector<AxisPhase> depths = depth_taps_of(geometry, forward);
  std::vector<TiledPart> parts;
  for (const AxisPhase& down :
       flat ? std::vector<AxisPhase>(1) : phases_along(geometry, axes - 2, form, forward)) {
    for (const AxisPhase& across : phases_along(geometry, axes - 1, form, forward)) {
      for (const AxisPhase& depth : depths) {
        const int64_t first_tap = depth.first_tap + down.first_tap + across.first_tap;
        Filters filters{form, flat, first_tap * from * to, to, down.taps, across.taps};
        filters.down.spacing *= from * to;
        filters.across.spacing *= from * to;
        parts.push_back({{from, flat, depth.from, down.from, across.from, form, of_source},
                         {to, flat, depth.to, down.to, across.to, form},
                         filters,
                         zero_points_of(filters)});
      }
    }
  }
  const auto source_of = [&](size_t index) {
    return std::tie(parts[index].from.planes, parts[index].from.down, parts[index].from.across);
  };
  const size_t summed = forward ? parts.size() : depths.size();
  for (size_t index = 0; index < parts.size(); ++index) {
    parts[index].has_new_source = index == 0 || source_of(index) != source_of(index - 1);
    parts[index].opens = index % summed == 0;
    parts[index].closes = (index + 1) % summed == 0;
  }
  return parts;
}

Tiled cut_into_tiles(const PlanBuilder& plan, const Shape& source, std::vector<TiledPart> parts) {
  Tiled tiled{.from = parts[0].from, .to = parts[0].to, .parts = std::move(parts)};
  tiled.tiles = source[0].size * tiled.to.tiles_per_image();
  tiled.split = plan.split_by(source[0], static_cast<double>(product(source).size));
  if (!plan.shares_evenly(tiled.split.extent)) {
    tiled.split = {Split::Kind::rows, tiled.tiles};
    tiled.access = Access::whole;
  }
  return tiled;
}

}  // namespace

std::optional<WinogradForm> winograd_form_of(const Geometry& geometry) {
  // A volume's filters may have any depth, but no stride along it.
  const size_t first_tiled = geometry.rank() == 5 ? 1 : 0;
  if (geometry.rank() > 5 || geometry.groups > 1 || (first_tiled > 0 && geometry.stride[0] > 1))
    return std::nullopt;
  int64_t taps = 0;
  for (size_t axis = first_tiled; axis < geometry.stride.size(); ++axis) {
    const int64_t stride = geometry.stride[axis];
    if (stride > 1 && geometry.dilation[axis] > 1) return std::nullopt;
    taps = std::max(taps, (geometry.weight[axis + 2].size + stride - 1) / stride);
  }
  if (taps < 2 || taps > 5) return std::nullopt;
  return WinogradForm{taps == 4 ? 5 : static_cast<int>(taps)};
}

Tiled Tiled::forward(const PlanBuilder& plan, const Geometry& geometry, DType of_input) {
  return cut_into_tiles(plan, geometry.input, parts_of(geometry, true, of_input));
}

Tiled Tiled::backward(const PlanBuilder& plan, const Geometry& geometry) {
  return cut_into_tiles(plan, geometry.output, parts_of(geometry, false, DType::float32));
}

}  // namespace dagweft::onednn
