#include <dagweft/backend/onednn/ops/conv/winograd_slices.hpp>

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/backend/onednn/primitives/gemm.hpp>
#include <dagweft/backend/onednn/primitives/scratch.hpp>
#include <dagweft/support/cores.hpp>

namespace dagweft::onednn {
namespace {

/// The fewest tiles in a matmul that amortize reading its transformed weights.
constexpr int64_t least_tiles = 32;

/// As many tiles as fit in the cache, but at least enough to amortize reading the weights.
int64_t tiles_at_once(const Tiled& tiled) {
  const int64_t channels = tiled.from.channels + tiled.to.channels;
  return std::max(core_cache_bytes() / 3 / (tiled.points() * channels * float_bytes), least_tiles);
}

int64_t least_tiled_rows(const Tiled& tiled) {
  return (least_tiles + tiled.tiles_per_row() - 1) / tiled.tiles_per_row();
}

/// Cuts a slice's tiles into nearly equal chunks, and reserves scratch memory for one chunk's
/// matmul inputs and outputs.
class Chunks {
 public:
  Chunks(const Tiled& tiled, int64_t rows, Scratch& scratch)
      : tiled_(tiled), total_(rows * tiled.tiles_per_row()) {
    const int64_t count =
        std::max<int64_t>((total_ + tiles_at_once(tiled) / 2) / tiles_at_once(tiled), 1);
    length_ = (total_ + count - 1) / count;
    from_spacing_ = point_spacing(length_ * tiled.from.channels);
    to_spacing_ = point_spacing(length_ * tiled.to.channels);
    from_ = scratch.reserve(tiled.points() * from_spacing_);
    to_ = scratch.reserve(tiled.points() * to_spacing_);
  }

  int64_t length() const { return length_; }
  int64_t last_length() const { return (total_ - 1) % length_ + 1; }
  Matrices from_matrices(bool transposed = false) const {
    return {.transposed = transposed, .spacing = from_spacing_};
  }
  Matrices to_matrices() const { return {.spacing = to_spacing_}; }

  template <class Visit>
  void for_each(const Slice& slice, Visit visit) const {
    for (int64_t done = 0; done < total_; done += length_) {
      const int64_t first = tiled_.first_tile(slice) + done;
      const int64_t count = std::min(length_, total_ - done);
      visit(Transformed{from_.in(slice), first, count, tiled_.from.channels, from_spacing_},
            Transformed{to_.in(slice), first, count, tiled_.to.channels, to_spacing_});
    }
  }

 private:
  Tiled tiled_;
  int64_t total_;
  int64_t length_;
  int64_t from_spacing_;
  int64_t to_spacing_;
  Scratch::Part from_;
  Scratch::Part to_;
};

/// Its operands are the source, the transformed weights, the target and perhaps a bias.
Kernel convolving_kernel(const Tiled& tiled, bool biased, int64_t rows, int threads) {
  Scratch scratch;
  const Chunks chunks(tiled, rows, scratch);
  const auto multiply = [&](int64_t tiles) {
    return make_gemm({tiled.points(),
                      tiles,
                      tiled.from.channels,
                      tiled.to.channels,
                      chunks.from_matrices(),
                      {},
                      chunks.to_matrices()},
                     threads);
  };
  const Primitive full = multiply(chunks.length());
  const Primitive last = multiply(chunks.last_length());
  const auto run = [=, workspace = scratch.reserve_for({full, last})](const Slice& slice) {
    chunks.for_each(slice, [&](Transformed from, Transformed to) {
      transform_inputs(tiled.from, slice.floats(0), from);
      (from.count == chunks.length() ? full : last)(slice.thread, workspace.in(slice),
                                                    {from.data, slice.floats(1), to.data});
      restore_outputs(tiled.to, to, biased ? slice.floats(3) : nullptr, slice.floats(2));
    });
  };
  return {run, scratch.bytes(), "winograd+" + full.implementation};
}

/// Its operands are the input, the output's gradient, and the transformed gradient of the weights.
Kernel weight_grad_kernel(const Tiled& tiled, int64_t rows, int threads) {
  Scratch scratch;
  const Chunks chunks(tiled, rows, scratch);
  const auto multiply = [&](int64_t tiles, bool accumulate) {
    return make_gemm({tiled.points(),
                      tiled.from.channels,
                      tiles,
                      tiled.to.channels,
                      chunks.from_matrices(true),
                      chunks.to_matrices(),
                      {},
                      false,
                      accumulate},
                     threads);
  };
  const Primitive opening = multiply(chunks.length(), false);
  const Primitive full = multiply(chunks.length(), true);
  const Primitive last = multiply(chunks.last_length(), true);
  const auto run = [=, workspace = scratch.reserve_for({opening, full, last})](const Slice& slice) {
    chunks.for_each(slice, [&](Transformed from, Transformed to) {
      transform_inputs(tiled.from, slice.floats(0), from);
      transform_gradients(tiled.to, slice.floats(1), to);
      const Primitive& adding = from.count == chunks.length() ? full : last;
      (slice.opens && from.first == tiled.first_tile(slice) ? opening : adding)(
          slice.thread, workspace.in(slice), {from.data, to.data, slice.floats(2)});
    });
  };
  return {run, scratch.bytes(), "winograd+" + full.implementation};
}

BufferView add_transformed(PlanBuilder& plan, const Tiled& tiled) {
  return plan.add_tensor({{tiled.points(), tiled.filters()}}, plain_layout(2));
}

/// A task that transforms weights, or transforms their gradient back. Each slice takes some of the
/// filters.
template <class Transform>
void add_filter_task(PlanBuilder& plan, const char* name, const Tiled& tiled,
                     const BufferView& source, const BufferView& target, Transform transform,
                     const std::string& recipe = {}) {
  const Split split =
      plan.split_by(tiled.from.channels, static_cast<double>(tiled.points() * tiled.filters()));
  const auto run = [=, total = tiled.filters(),
                    per_row = tiled.filters() / split.extent](const Slice& slice) {
    const int64_t first = slice.first * per_row;
    transform({tiled.to.flat, 1, slice.rows * per_row, 0, total, total}, slice.floats(0) + first,
              slice.floats(1) + first);
  };
  plan.add({.name = name,
            .split = split,
            .operands = {reads_whole(source), writes_own_part(target)},
            .make_kernel = always(run),
            .recipe = recipe});
}

}  // namespace

void add_convolving_by_slices(Lowering& lowering, const Node& node, const Tiled& tiled,
                              const Convolving& operands) {
  const BufferView transformed = add_transformed(lowering.plan, tiled);
  add_filter_task(
      lowering.plan, "pack", tiled, operands.weight, transformed,
      [flipped = operands.flipped](Filters filters, const float* from, float* to) {
        transform_weights(filters, flipped, from, to);
      },
      fmt::format("winograd {} {}", tiled.points(), operands.flipped));
  const BufferView target = lowering.define(node.outputs[0], operands.source.layout);
  Task task{
      .split = tiled.split,
      .operands = {{operands.source.buffer, tiled.access},
                   reads_whole(transformed),
                   {target.buffer, tiled.access, true}},
      .make_kernel = [=, biased = operands.bias.has_value(), threads = lowering.plan.threads()](
                         int64_t rows) { return convolving_kernel(tiled, biased, rows, threads); },
      .min_rows = least_tiled_rows(tiled)};
  if (operands.bias) task.operands.push_back(reads_whole(*operands.bias));
  lowering.add(node, std::move(task));
}

void add_filter_grad_by_slices(Lowering& lowering, const Node& node, const Tiled& tiled,
                               const BufferView& gradient, const BufferView& x,
                               const BufferView& result) {
  PlanBuilder& plan = lowering.plan;
  const BufferView transformed = add_transformed(plan, tiled);
  const TaskOperand parts = plan.partial(transformed, tiled.split);
  lowering.add(
      node, {.split = tiled.split,
             .operands = {{x.buffer, tiled.access}, {gradient.buffer, tiled.access}, parts},
             .make_kernel = [=, threads = plan.threads()](
                                int64_t rows) { return weight_grad_kernel(tiled, rows, threads); },
             .min_rows = least_tiled_rows(tiled)});
  plan.combine(parts, transformed);
  add_filter_task(plan, "unpack", tiled, transformed, result, restore_weight_grad);
}

}  // namespace dagweft::onednn
