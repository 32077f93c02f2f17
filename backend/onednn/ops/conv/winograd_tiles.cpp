#include <dagweft/backend/onednn/ops/conv/winograd_tiles.hpp>

#include <dagweft/backend/planner.hpp>

namespace dagweft::onednn {
namespace {

Tiled cut_into_tiles(const PlanBuilder& plan, const Shape& source, const Shape& target,
                     const Sizes& padding, const Sizes& dilation) {
  Tiled tiled{.from = {source[1].size, source.size() == 3},
              .to = {target[1].size, source.size() == 3}};
  const auto cut = [&](TileAxis Tiling::* side, size_t axis) {
    const int64_t length = target[axis + 2].size;
    const int64_t tiles = round_up(length, winograd_tile * dilation[axis]) / winograd_tile;
    tiled.from.*side = {source[axis + 2].size, tiles, padding[axis], dilation[axis]};
    tiled.to.*side = {length, tiles, 0, dilation[axis]};
  };
  if (!tiled.to.flat) cut(&Tiling::down, 0);
  cut(&Tiling::across, dilation.size() - 1);
  tiled.tiles = source[0].size * tiled.to.down.tiles * tiled.to.across.tiles;
  tiled.split = plan.split_by(source[0], static_cast<double>(product(source).size));
  if (!plan.shares_evenly(tiled.split.extent)) {
    tiled.split = {Split::Kind::rows, tiled.tiles};
    tiled.access = Access::whole;
  }
  return tiled;
}

}  // namespace

Tiled Tiled::forward(const PlanBuilder& plan, const Geometry& geometry) {
  return cut_into_tiles(plan, geometry.input, geometry.output, geometry.padding, geometry.dilation);
}

Tiled Tiled::backward(const PlanBuilder& plan, const Geometry& geometry) {
  Sizes padding = geometry.padding;
  for (size_t axis = 0; axis < padding.size(); ++axis)
    padding[axis] = 2 * geometry.dilation[axis] - padding[axis];
  return cut_into_tiles(plan, geometry.output, geometry.input, padding, geometry.dilation);
}

int64_t point_spacing(int64_t elements) { return round_up(elements, 32) + 16; }

}  // namespace dagweft::onednn
