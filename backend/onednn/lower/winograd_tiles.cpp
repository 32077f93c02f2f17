#include <dagweft/backend/onednn/lower/winograd_tiles.hpp>

#include <dagweft/backend/planner.hpp>

namespace dagweft::onednn {
namespace {

int64_t tiles_along(const Dim& axis) { return round_up(axis.size, winograd_tile) / winograd_tile; }

Tiled cut_into_tiles(const PlanBuilder& plan, const Shape& source, const Shape& target, int64_t top,
                     int64_t left) {
  const int64_t down = tiles_along(target[2]);
  const int64_t across = tiles_along(target[3]);
  const Split by_images = plan.split_by(source[0], static_cast<double>(product(source).size));
  const bool enough_images = plan.shares_evenly(by_images.extent);
  return {.from = {source[2].size, source[3].size, source[1].size, down, across, top, left},
          .to = {target[2].size, target[3].size, target[1].size, down, across},
          .tiles = source[0].size * down * across,
          .split = enough_images ? by_images : Split{Split::Kind::rows, source[0].size * down},
          .access = enough_images ? Access::sliced : Access::whole};
}

}  // namespace

Tiled Tiled::forward(const PlanBuilder& plan, const Geometry& geometry) {
  return cut_into_tiles(plan, geometry.input, geometry.output, geometry.padding[0],
                        geometry.padding[1]);
}

Tiled Tiled::backward(const PlanBuilder& plan, const Geometry& geometry) {
  return cut_into_tiles(plan, geometry.output, geometry.input, 2 - geometry.padding[0],
                        2 - geometry.padding[1]);
}

int64_t point_spacing(int64_t elements) { return round_up(elements, 32) + 16; }

}  // namespace dagweft::onednn
