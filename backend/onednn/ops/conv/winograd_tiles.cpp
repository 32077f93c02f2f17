#include <dagweft/backend/onednn/ops/conv/winograd_tiles.hpp>

#include <dagweft/backend/planner.hpp>

namespace dagweft::onednn {
namespace {

Tiled cut_into_tiles(const PlanBuilder& plan, const Geometry& geometry, const Shape& source,
                     const Shape& target, const Sizes& padding) {
  const Sizes& dilation = geometry.dilation;
  Tiled tiled{.from = {source[1].size, source.size() == 3},
              .to = {target[1].size, source.size() == 3}};
  const auto cut = [&](TileAxis Tiling::* side, size_t axis, int64_t tile) {
    const int64_t length = target[axis + 2].size;
    const int64_t tiles = tile == 1 ? length : round_up(length, tile * dilation[axis]) / tile;
    tiled.from.*side = {source[axis + 2].size, tiles, padding[axis], dilation[axis]};
    tiled.to.*side = {length, tiles, 0, dilation[axis]};
  };
  const size_t axes = dilation.size();
  if (axes == 3) {
    cut(&Tiling::planes, 0, 1);
    tiled.depth_taps = geometry.weight[2].size;
  }
  if (axes >= 2) cut(&Tiling::down, axes - 2, winograd_tile);
  cut(&Tiling::across, axes - 1, winograd_tile);
  tiled.tiles = source[0].size * tiled.to.tiles_per_image();
  tiled.split = plan.split_by(source[0], static_cast<double>(product(source).size));
  if (!plan.shares_evenly(tiled.split.extent)) {
    tiled.split = {Split::Kind::rows, tiled.tiles};
    tiled.access = Access::whole;
  }
  return tiled;
}

}  // namespace

Tiled Tiled::forward(const PlanBuilder& plan, const Geometry& geometry, DType of_input) {
  Tiled tiled = cut_into_tiles(plan, geometry, geometry.input, geometry.output, geometry.padding);
  tiled.from.dtype = of_input;
  return tiled;
}

Tiled Tiled::backward(const PlanBuilder& plan, const Geometry& geometry) {
  Sizes padding = geometry.padding;
  for (size_t axis = 0; axis < padding.size(); ++axis)
    padding[axis] = (geometry.weight[axis + 2].size - 1) * geometry.dilation[axis] - padding[axis];
  Tiled tiled = cut_into_tiles(plan, geometry, geometry.output, geometry.input, padding);
  tiled.flipped = true;
  return tiled;
}

Tiling Tiled::from_at(int64_t depth_tap) const {
  Tiling shifted = from;
  shifted.planes.padding -= depth_tap * from.planes.dilation;
  return shifted;
}

Filters Tiled::filters_at(int64_t depth_tap) const {
  const int64_t per_plane = to.flat ? 3 : 9;
  const int64_t first = depth_tap * per_plane;
  if (!flipped) return {to.flat, first * filters(), to.channels, filters()};
  return {to.flat, (depth_taps * per_plane - 1 - first) * filters(), to.channels, -filters()};
}

}  // namespace dagweft::onednn
