#include <dagweft/backend/onednn/ops/conv/winograd_bands.hpp>

#include <algorithm>
#include <numeric>

#include <dagweft/backend/onednn/primitives/scratch.hpp>

namespace dagweft::onednn {
namespace {

Split split_channels(int64_t channels) {
  return {Split::Kind::rows, channels / std::gcd(channels, panel_width)};
}

/// A slice's channels, in bands whose transforms stay in the cache.
class ChannelBands {
 public:
  ChannelBands(int64_t channels, int64_t rows)
      : per_row_(channels / split_channels(channels).extent), total_(rows * per_row_) {}

  int64_t widest() const { return std::min(total_, full_width); }

  /// Calls `visit(first channel, width)`.
  template <class Visit>
  void for_each(const Slice& slice, Visit visit) const {
    for (int64_t done = 0; done < total_; done += full_width)
      visit(slice.first * per_row_ + done, std::min(full_width, total_ - done));
  }

 private:
  static constexpr int64_t full_width = 64;

  int64_t per_row_;
  int64_t total_;
};

using ImageTransform = void (*)(const Tiling&, const void*, Transformed);

/// Transforms all of the images, once for each of `sides`.
BufferView add_all_tiles(PlanBuilder& plan, const Tiled& tiled, const std::vector<Tiling>& sides,
                         const BufferView& images, ImageTransform transform) {
  const PointMatrices matrices = tiled.matrices(tiled.tiles, sides[0].channels);
  BufferView all = plan.add_tensor({{std::ssize(sides), matrices.floats()}}, plain_layout(2));
  const auto run = [=, per_row = tiled.tiles_per_row()](const Slice& slice) {
    for (int64_t side = 0; side < std::ssize(sides); ++side) {
      const PointMatrices own =
          matrices.in(slice.floats(1), side).rows_from(slice.first * per_row, slice.rows * per_row);
      transform(sides[side], slice.bytes(0), {own, tiled.first_tile(slice)});
    }
  };
  plan.add({.name = "tile",
            .split = tiled.split,
            .operands = {{images.buffer, tiled.access}, writes_own_part(all)},
            .make_kernel = always(run)});
  return all;
}

/// Its operands are the source's tiles, the weights, the target and perhaps a bias.
Kernel band_convolving_kernel(const Tiled& tiled, const Convolving& operands, int64_t rows) {
  const int64_t depth = tiled.from.channels;
  const ChannelBands bands(tiled.to.channels, rows);
  Scratch scratch;
  const Scratch::Part filter_room = scratch.reserve(tiled.matrices(depth, bands.widest()).floats());
  const Scratch::Part result_room =
      scratch.reserve(tiled.matrices(tiled.tiles, bands.widest()).floats());
  const auto run = [=, tiles = tiled.matrices(tiled.tiles, depth)](const Slice& slice) {
    bands.for_each(slice, [&](int64_t first, int64_t width) {
      const PointMatrices filters = tiled.matrices(depth, width).in(filter_room.in(slice));
      const PointMatrices results = tiled.matrices(tiled.tiles, width).in(result_room.in(slice));
      for (int64_t source = -1; const TiledPart& part : tiled.parts) {
        source += part.has_new_source;
        transform_weights(part.filters, slice.floats(1) + first, filters);
        multiply_points({tiles.in(slice.floats(0), source), filters, results, false, !part.opens,
                         part.zero_points});
        if (!part.closes) continue;
        restore_outputs(part.to, {results, 0}, operands.bias ? slice.floats(3) + first : nullptr,
                        operands.relu, slice.floats(2) + first);
      }
    });
  };
  return {run, scratch.bytes(), winograd_implementation};
}

/// Its operands are the input, the tiles of the output's gradient, and the weights' gradient.
Kernel band_filter_grad_kernel(const Tiled& tiled, int64_t rows) {
  const int64_t outputs = tiled.to.channels;
  const ChannelBands bands(tiled.from.channels, rows);
  Scratch scratch;
  const Scratch::Part input_room =
      scratch.reserve(tiled.matrices(tiled.tiles, bands.widest()).floats());
  const Scratch::Part filter_room =
      scratch.reserve(tiled.matrices(bands.widest(), outputs).floats());
  const auto run = [=, tiles = tiled.matrices(tiled.tiles, outputs)](const Slice& slice) {
    bands.for_each(slice, [&](int64_t first, int64_t width) {
      const PointMatrices inputs = tiled.matrices(tiled.tiles, width).in(input_room.in(slice));
      const PointMatrices filters = tiled.matrices(width, outputs).in(filter_room.in(slice));
      for (const TiledPart& part : tiled.parts) {
        transform_inputs(part.from, slice.bytes(0) + first * size_of(tiled.from.dtype),
                         {inputs, 0});
        multiply_points(
            {inputs, tiles.in(slice.floats(1)), filters, true, false, part.zero_points});
        restore_weight_grad(part.filters, filters, slice.floats(2) + first * outputs);
      }
    });
  };
  return {run, scratch.bytes(), winograd_implementation};
}

}  // namespace

Task winograd_by_bands(PlanBuilder& plan, const Tiled& tiled, const Convolving& operands) {
  std::vector<Tiling> sides;
  for (const TiledPart& part : tiled.parts) {
    if (part.has_new_source) sides.push_back(part.from);
  }
  const BufferView tiles = add_all_tiles(plan, tiled, sides, operands.source, transform_inputs);
  Task task{
      .split = split_channels(tiled.to.channels),
      .operands = {reads_whole(tiles), reads_whole(operands.weight),
                   writes_own_part(operands.target)},
      .make_kernel = [=](int64_t rows) { return band_convolving_kernel(tiled, operands, rows); }};
  if (operands.bias) task.operands.push_back(reads_whole(*operands.bias));
  return task;
}

void add_filter_grad_by_bands(Lowering& lowering, const Node& node, const Tiled& tiled,
                              const BufferView& gradient, const BufferView& x,
                              const BufferView& result) {
  const BufferView tiles =
      add_all_tiles(lowering.plan, tiled, {tiled.to}, gradient, transform_gradients);
  lowering.add(node,
               {.split = split_channels(tiled.from.channels),
                .operands = {reads_whole(x), reads_whole(tiles), writes_own_part(result)},
                .make_kernel = [=](int64_t rows) { return band_filter_grad_kernel(tiled, rows); }});
}

}  // namespace dagweft::onednn
