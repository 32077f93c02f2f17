#include <dagweft/backend/onednn/ops/conv/winograd_slices.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include <dagweft/backend/onednn/lowering/sharing.hpp>
#include <dagweft/backend/onednn/primitives/scratch.hpp>
#include <dagweft/support/cores.hpp>

namespace dagweft::onednn {
namespace {

/// The fewest tiles in a product that amortize reading its transformed weights.
constexpr int64_t least_tiles = 32;

/// As many tiles as fit in the cache, but at least enough to amortize reading the weights.
int64_t tiles_at_once(const Tiled& tiled) {
  const int64_t channels = tiled.from.channels + tiled.to.channels;
  return std::max(core_cache_bytes() / 3 / (tiled.points() * channels * float_bytes), least_tiles);
}

int64_t least_tiled_rows(const Tiled& tiled) {
  return (least_tiles + tiled.tiles_per_row() - 1) / tiled.tiles_per_row();
}

PointMatrices filter_matrices(const Tiled& tiled) {
  return tiled.matrices(tiled.from.channels, tiled.to.channels);
}

/// About how many elements of the images the tiles before that one reach.
int64_t reach_of(const Tiling& side, int64_t tiles) {
  const int64_t line = side.across.length * side.channels;
  const int64_t whole = side.flat ? tiles : round_up(tiles, side.across.tiles);
  const int64_t halo = (side.planes.padding * side.down.length + side.down.padding) * line;
  return whole * side.image_elements() / side.tiles_per_image() + std::max<int64_t>(halo, 0);
}

/// Cuts a slice's tiles into nearly equal chunks, and reserves scratch memory for the transforms of
/// one chunk.
class Chunks {
 public:
  Chunks(const Tiled& tiled, int64_t rows, Scratch& scratch)
      : tiled_(tiled),
        total_(rows * tiled.tiles_per_row()),
        outgrows_cache_(tiled.access == Access::whole ||
                        total_ * tiled.outputs_per_tile() * tiled.from.down.stride *
                                tiled.from.across.stride * tiled.from.channels * float_bytes >
                            core_cache_bytes() / 2) {
    // A product takes this many tiles at a time.
    constexpr int64_t unit = 8;
    const int64_t count =
        std::max<int64_t>((total_ + tiles_at_once(tiled) / 2) / tiles_at_once(tiled), 1);
    length_ = round_up((total_ + count - 1) / count, unit);
    from_shape_ = tiled.matrices(length_, tiled.from.channels);
    to_shape_ = tiled.matrices(length_, tiled.to.channels);
    from_ = scratch.reserve(from_shape_.floats());
    to_ = scratch.reserve(to_shape_.floats());
  }

  template <class Visit>
  void for_each(const Slice& slice, Visit visit) const {
    for (int64_t done = 0; done < total_; done += length_) {
      const int64_t first = tiled_.first_tile(slice) + done;
      const int64_t count = std::min(length_, total_ - done);
      visit(Transformed{from_shape_.in(from_.in(slice)).rows_from(0, count), first},
            Transformed{to_shape_.in(to_.in(slice)).rows_from(0, count), first});
    }
  }

  /// What to prefetch during the product of a chunk: its share of what the slice has to prefetch,
  /// and the next parts of `from` and `to`, the images that it reads, if they outgrow the cache.
  Upcoming upcoming(const Slice& slice, const Transformed& chunk, const std::byte* from,
                    const std::byte* to = nullptr) const {
    Upcoming ranges;
    size_t count = 0;
    const auto add = [&](std::span<const std::byte> range) {
      if (count < ranges.size()) ranges[count++] = range;
    };
    const int64_t next = chunk.first + chunk.rows;
    if (outgrows_cache_) add(new_part(slice, tiled_.from, from, next));
    if (outgrows_cache_ && to) add(new_part(slice, tiled_.to, to, next));
    const int64_t done = chunk.first - tiled_.first_tile(slice);
    for (const std::span<const std::byte> range : slice.upcoming) {
      const auto part = [&](int64_t tiles) {
        return range.data() + std::ssize(range) * tiles / total_;
      };
      add({part(done), part(done + chunk.rows)});
    }
    return ranges;
  }

 private:
  /// The part of a slice's images that the chunk at that tile is the first to touch.
  std::span<const std::byte> new_part(const Slice& slice, const Tiling& side,
                                      const std::byte* images, int64_t first) const {
    const int64_t end =
        (tiled_.first_tile(slice) + total_) * side.image_elements() / side.tiles_per_image();
    const auto place = [&](int64_t tile) {
      return images + std::min(reach_of(side, tile), end) * size_of(side.dtype);
    };
    return {place(first), place(first + length_)};
  }

  Tiled tiled_;
  int64_t total_;
  bool outgrows_cache_;  ///< An earlier call cannot have left the slice's images in it.
  int64_t length_;
  PointMatrices from_shape_;
  PointMatrices to_shape_;
  Scratch::Part from_;
  Scratch::Part to_;
};

/// Its operands are the source, the transformed weights, the target and perhaps a bias.
Kernel convolving_kernel(const Tiled& tiled, const Convolving& operands, int64_t rows) {
  Scratch scratch;
  const Chunks chunks(tiled, rows, scratch);
  const auto run = [=, filters = filter_matrices(tiled)](const Slice& slice) {
    chunks.for_each(slice, [&](const Transformed& from, const Transformed& to) {
      Upcoming upcoming = chunks.upcoming(slice, from, slice.bytes(0));
      for (int64_t index = 0; const TiledPart& part : tiled.parts) {
        if (part.has_new_source) transform_inputs(part.from, slice.bytes(0), from);
        multiply_points(
            {from, filters.in(slice.floats(1), index++), to, false, !part.opens, part.zero_points},
            std::exchange(upcoming, {}));
        if (!part.closes) continue;
        restore_outputs(part.to, to, operands.bias ? slice.floats(3) : nullptr, operands.relu,
                        slice.floats(2));
      }
    });
  };
  return {run, scratch.bytes(), winograd_implementation, true};
}

/// Its operands are the input, the output's gradient, and the gradient of the weights. That stays
/// transformed, unless each slice `restores` its own part.
Kernel weight_grad_kernel(const Tiled& tiled, bool restores, int64_t rows) {
  Scratch scratch;
  const Chunks chunks(tiled, rows, scratch);
  const PointMatrices filters = filter_matrices(tiled);
  const Scratch::Part room =
      scratch.reserve(restores ? filters.floats() * std::ssize(tiled.parts) : 0);
  const auto run = [=](const Slice& slice) {
    float* sums = restores ? room.in(slice) : slice.floats(2);
    bool adds = !restores && !slice.opens;
    chunks.for_each(slice, [&](const Transformed& from, const Transformed& to) {
      Upcoming upcoming = chunks.upcoming(slice, from, slice.bytes(0), slice.bytes(1));
      transform_gradients(tiled.to, slice.floats(1), to);
      for (int64_t index = 0; const TiledPart& part : tiled.parts) {
        transform_inputs(part.from, slice.bytes(0), from);
        multiply_points({from, to, filters.in(sums, index++), true, adds, part.zero_points},
                        std::exchange(upcoming, {}));
      }
      adds = true;
    });
    if (!restores) return;
    for (int64_t index = 0; const TiledPart& part : tiled.parts)
      restore_weight_grad(part.filters, filters.in(sums, index++), slice.floats(2), !slice.opens);
  };
  return {run, scratch.bytes(), winograd_implementation, true};
}

BufferView add_transformed(PlanBuilder& plan, const Tiled& tiled) {
  const PointMatrices filters = filter_matrices(tiled);
  return plan.add_tensor({{std::ssize(tiled.parts) * filters.points, filters.point_stride}},
                         plain_layout(2));
}

/// A task that transforms weights, or transforms their gradient back. Each slice takes the filters
/// of some source channels.
Task filter_task(const PlanBuilder& plan, const Tiled& tiled, bool forth) {
  const Split split =
      plan.split_by(tiled.from.channels, static_cast<double>(tiled.transformed_weights()));
  const auto run = [=, filters = filter_matrices(tiled),
                    per_row = tiled.from.channels / split.extent](const Slice& slice) {
    const int64_t first = slice.first * per_row;
    float* weights = slice.floats(forth ? 0 : 1) + first * tiled.to.channels;
    for (int64_t index = 0; const TiledPart& part : tiled.parts) {
      const PointMatrices own =
          filters.in(slice.floats(forth ? 1 : 0), index++).rows_from(first, slice.rows * per_row);
      if (forth) {
        transform_weights(part.filters, weights, own);
      } else {
        restore_weight_grad(part.filters, own, weights);
      }
    }
  };
  return {.name = forth ? "pack" : "unpack", .split = split, .make_kernel = always(run)};
}

}  // namespace

Task winograd_by_slices(PlanBuilder& plan, const Tiled& tiled, const Convolving& operands) {
  const BufferView transformed = add_transformed(plan, tiled);
  Task pack = filter_task(plan, tiled, true);
  pack.operands = {reads_whole(operands.weight), writes_own_part(transformed)};
  pack.recipe = fmt::format("winograd {} {}", tiled.points(), tiled.to.channels);
  for (const TiledPart& part : tiled.parts) {
    const auto& [form, flat, first, row_stride, down, across] = part.filters;
    pack.recipe += fmt::format(", {} {} {} {} {} {}", form.taps, first, down.spacing, down.present,
                               across.spacing, across.present);
  }
  plan.add(std::move(pack));
  Task task{.split = tiled.split,
            .operands = {{operands.source.buffer, tiled.access},
                         reads_whole(transformed),
                         {operands.target.buffer, tiled.access, true}},
            .make_kernel = [=](int64_t rows) { return convolving_kernel(tiled, operands, rows); },
            .min_rows = least_tiled_rows(tiled)};
  if (operands.bias) task.operands.push_back(reads_whole(*operands.bias));
  return task;
}

void add_filter_grad_by_slices(Lowering& lowering, const Node& node, const Tiled& tiled,
                               const BufferView& gradient, const BufferView& x,
                               const BufferView& result) {
  PlanBuilder& plan = lowering.plan;
  // For heavy filters, a transformed gradient for each thread would cost as much as it saves. Many
  // threads' copies would also push the activations out of the shared cache.
  const bool restores = plan.threads() >= many_threads
                            ? 2 * tiled.transformed_weights() * plan.threads() > tiled.activations()
                            : !tiled.has_light_filters(plan);
  const BufferView total = restores ? result : add_transformed(plan, tiled);
  const TaskOperand parts = plan.partial(total, tiled.split);
  lowering.add(
      node, {.split = tiled.split,
             .operands = {{x.buffer, tiled.access}, {gradient.buffer, tiled.access}, parts},
             .make_kernel = [=](int64_t rows) { return weight_grad_kernel(tiled, restores, rows); },
             .min_rows = least_tiled_rows(tiled)});
  plan.combine(parts, total);
  if (restores) return;
  Task unpack = filter_task(plan, tiled, false);
  unpack.operands = {reads_whole(total), writes_own_part(result)};
  plan.add(std::move(unpack));
}

}  // namespace dagweft::onednn
