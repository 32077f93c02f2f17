#include <dagweft/backend/onednn/ops/conv/indirect.hpp>

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/backend/onednn/lowering/sharing.hpp>
#include <dagweft/backend/onednn/ops/conv/tap_table.hpp>
#include <dagweft/support/cores.hpp>

namespace dagweft::onednn {
namespace {

/// The work of one pass, as the tiles of all its images. Threads share it by samples, or by tiles
/// where those are too few. A task's first two operands are the images of its source and target.
class TiledPass {
 public:
  TiledPass(const Lowering& lowering, const Node& node, const Geometry& geometry, bool forward,
            int64_t tile_size, const BufferView& weight)
      : table_(std::make_shared<TapTable>(geometry, forward, tile_size)),
        zeros_((forward ? geometry.input : geometry.output)[1].size),
        source_floats_(
            product(std::span(forward ? geometry.input : geometry.output).subspan(1)).size),
        target_floats_(
            product(std::span(forward ? geometry.output : geometry.input).subspan(1)).size),
        split_(lowering.plan.split_by(geometry.input[0], flops(lowering.graph, node))) {
    const int64_t images = geometry.input[0].size;
    const int64_t tiles = images * std::ssize(table_->tiles());
    by_tiles_ =
        leaves_threads_idle(lowering.plan, split_, weight, images * geometry.output_places());
    if (by_tiles_) split_ = {Split::Kind::rows, tiles};
    tiles_per_row_ = tiles / split_.extent;
  }

  const Split& split() const { return split_; }

  TaskOperand images(const BufferView& tensor, bool written = false) const {
    return {tensor.buffer, by_tiles_ ? Access::whole : Access::sliced, written};
  }

  /// Calls `visit(source, target)` for each image that the slice has tiles of.
  void for_each_image(const Slice& slice, const auto& visit) const {
    const int64_t per_image = std::ssize(table_->tiles());
    int64_t tile = by_tiles_ ? slice.first : 0;
    for (const int64_t end = tile + slice.rows * tiles_per_row_; tile < end;) {
      const int64_t image = tile / per_image;
      const int64_t count = std::min(end, (image + 1) * per_image) - tile;
      visit(TiledImage{table_->tiles().subspan(tile % per_image, count),
                       slice.floats(0) + image * source_floats_, zeros_.data()},
            slice.floats(1) + image * target_floats_);
      tile += count;
    }
  }

 private:
  std::shared_ptr<const TapTable> table_;
  std::vector<float> zeros_;
  int64_t source_floats_;
  int64_t target_floats_;
  Split split_;
  bool by_tiles_;
  int64_t tiles_per_row_;
};

NarrowGroups narrow_groups_of(const Geometry& geometry) {
  return {geometry.input[1].size, geometry.weight[1].size, geometry.taps()};
}

BufferView add_group_packing(PlanBuilder& plan, const NarrowGroups& groups, bool forward,
                             const BufferView& weight) {
  BufferView packed = plan.add_tensor({{groups.blocks(), groups.packed_floats()}}, {0, 1});
  const Split split = plan.split_by(groups.blocks(), static_cast<double>(packed.elements()));
  const auto run = [=, per_row = groups.blocks() / split.extent](const Slice& slice) {
    for (int64_t block = 0; block < slice.rows * per_row; ++block) {
      pack_groups(groups, forward, slice.first * per_row + block, slice.floats(0),
                  slice.floats(1) + block * groups.packed_floats());
    }
  };
  plan.add({.name = "pack",
            .split = split,
            .operands = {reads_whole(weight), writes(packed)},
            .make_kernel = always(run),
            .recipe = fmt::format("pack groups {} {} {}", groups.width, groups.taps, forward)});
  return packed;
}

}  // namespace

bool has_narrow_groups(const Geometry& geometry) {
  const int64_t width = geometry.weight[1].size;
  return geometry.groups > 1 && geometry.input[1].size == geometry.output[1].size && width > 1 &&
         width < widest_vector && width <= NarrowGroups::max_width();
}

void add_narrow_groups(Lowering& lowering, const Node& node, const Geometry& geometry,
                       const BufferView& source, const BufferView& weight,
                       const std::optional<BufferView>& bias) {
  const bool forward = node.is(OpId::convolution);
  const NarrowGroups groups = narrow_groups_of(geometry);
  const TiledPass pass(lowering, node, geometry, forward, tile_places, weight);
  const auto run = [=, biased = bias.has_value()](const Slice& slice) {
    pass.for_each_image(slice, [&](const TiledImage& image, float* target) {
      convolve_groups(groups, image, slice.floats(2), biased ? slice.floats(3) : nullptr, target,
                      slice.scratch);
    });
  };
  Task task{.split = pass.split(),
            .operands = {pass.images(source),
                         pass.images(lowering.define(node.outputs[0], source.layout), true),
                         reads_whole(add_group_packing(lowering.plan, groups, forward, weight))},
            .make_kernel = always(run, groups.scratch_bytes(tile_places))};
  if (bias) task.operands.push_back(reads_whole(*bias));
  lowering.add(node, std::move(task));
}

bool has_groups_that_share_vectors(const Geometry& geometry) {
  return has_narrow_groups(geometry) && 2 * geometry.weight[1].size <= NarrowGroups::max_width();
}

void add_narrow_groups_weight_grad(Lowering& lowering, const Node& node, const Geometry& geometry,
                                   const BufferView& gradient, const BufferView& x,
                                   const BufferView& result) {
  // Enough to repay storing the sums, and few enough to stay in cache from tap to tap.
  constexpr int64_t places = 64;
  const NarrowGroups groups = narrow_groups_of(geometry);
  const TiledPass pass(lowering, node, geometry, false, places, result);
  const TaskOperand parts = lowering.plan.partial(result, pass.split());
  const auto run = [=, weights = result.elements()](const Slice& slice) {
    if (slice.opens) std::fill_n(slice.floats(2), weights, 0.F);
    pass.for_each_image(slice, [&](const TiledImage& image, const float* input) {
      add_group_products(groups, image, input, slice.floats(2), slice.scratch);
    });
  };
  lowering.add(node, {.split = pass.split(),
                      .operands = {pass.images(gradient), pass.images(x), parts},
                      .make_kernel = always(run, groups.scratch_bytes(places))});
  lowering.plan.combine(parts, result);
}

bool suits_phases(const PlanBuilder& plan, const Geometry& geometry) {
  const int64_t narrowest = std::min(geometry.input[1].size, geometry.output[1].size);
  // Each image reads all the weights, so it needs some tiles in each phase to repay that.
  const bool is_heavy = product(geometry.weight).size * float_bytes > core_cache_bytes();
  return geometry.groups == 1 && product(geometry.stride) > 1 &&
         geometry.output_places() >= (is_heavy ? 6 : 2) * tile_places &&
         plan.precision_for(narrowest) == Precision::f32;
}

void add_input_grad_by_phases(Lowering& lowering, const Node& node, const Geometry& geometry,
                              const BufferView& gradient, const BufferView& weight) {
  const TiledPass pass(lowering, node, geometry, false, tile_places, weight);
  const auto run = [pass, from = gradient.size(1), to = weight.size(1)](const Slice& slice) {
    pass.for_each_image(slice, [&](const TiledImage& image, float* target) {
      convolve_tiles(image, slice.floats(2), from, to, target);
    });
  };
  lowering.add(node,
               {.split = pass.split(),
                .operands = {pass.images(gradient),
                             pass.images(lowering.define(node.outputs[0], gradient.layout), true),
                             reads_whole(weight)},
                .make_kernel = always(run)});
}

}  // namespace dagweft::onednn
