#include <algorithm>
#include <cstring>

#include <dagweft/backend/onednn/kernels/copies.hpp>
#include <dagweft/backend/onednn/lower/rules.hpp>
#include <dagweft/ir/ops/rules.hpp>

// Ops that only move elements, or better still, only say where they are.

namespace dagweft::onednn {
namespace {

void lower_reshape(Lowering& lowering, const Node& node) {
  const Tensor x = lowering.as_it_is(node.inputs[0]);
  const Shape& shape = lowering.graph.type(node.outputs[0]).shape;
  if (const std::optional<Layout> layout = reshaped_layout(x.shape, x.layout, shape)) {
    return lowering.define_view(node.outputs[0], x.buffer, *layout);
  }
  lowering.define_view(node.outputs[0], lowering.plain(node.inputs[0]).buffer,
                       plain_layout(std::ssize(shape)));
}

void lower_permute(Lowering& lowering, const Node& node) {
  const Tensor x = lowering.as_it_is(node.inputs[0]);
  Sizes axes = node["dims"].integers();
  for (int64_t& axis : axes) axis = resolve_axis(axis, x.shape);
  Layout layout = x.layout;
  for (int64_t& axis : layout) axis = std::ranges::find(axes, axis) - axes.begin();
  lowering.define_view(node.outputs[0], x.buffer, layout);
}

/// Where a part lies within a larger tensor, along one axis.
struct AxisBand {
  AxisView whole;
  int64_t start;
  int64_t length;
  int64_t step = 1;

  void extract(int64_t outer, const float* source, float* part) const {
    for_each_run(outer, [&](int64_t in_whole, int64_t in_part, const Stretches& stretches) {
      copy_stretches(stretches, source + in_whole, part + in_part);
    });
  }

  void insert(int64_t outer, const float* part, float* target) const {
    for_each_run(outer, [&](int64_t in_whole, int64_t in_part, Stretches stretches) {
      std::swap(stretches.source_stride, stretches.target_stride);
      copy_stretches(stretches, part + in_part, target + in_whole);
    });
  }

  /// Calls `copy(in whole, in part, stretches from whole to part)`, for `outer` rows of both.
  template <class Copy>
  void for_each_run(int64_t outer, Copy copy) const {
    const int64_t inner = whole.inner;
    if (step == 1)
      return copy(start * inner, 0, {outer, length * inner, whole.length * inner, length * inner});
    for (int64_t row = 0; row < outer; ++row) {
      copy((row * whole.length + start) * inner, row * length * inner,
           {length, inner, step * inner, inner});
    }
  }
};

AxisBand band_of(const Node& node, const Tensor& whole, const Tensor& part) {
  const int64_t axis = resolve_axis(node["dim"].integer(), whole.shape);
  return {whole.around(axis), node["start"].integer(), part.size(axis), node["step"].integer()};
}

Split split_outer(const PlanBuilder& plan, const AxisView& view) {
  return plan.split_by(view.leading, static_cast<double>(view.outer * view.length * view.inner));
}

void lower_slice(Lowering& lowering, const Node& node) {
  const Tensor x = lowering.as_it_is(node.inputs[0]);
  const Tensor y = lowering.define(node.outputs[0], x.layout);
  const AxisBand band = band_of(node, x, y);
  const Split split = split_outer(lowering.plan, band.whole);
  const auto run = [band, per_row = band.whole.outer / split.extent](const Slice& slice) {
    band.extract(slice.rows * per_row, slice.floats(0), slice.floats(1));
  };
  lowering.add(node,
               {.split = split, .operands = {reads(x), writes(y)}, .make_kernel = always(run)});
}

void lower_slice_backward(Lowering& lowering, const Node& node) {
  const Tensor g = lowering.as_it_is(node.inputs[0]);
  const Tensor result = lowering.define(node.outputs[0], g.inherited_layout());
  const AxisBand band = band_of(node, result, g);
  const Split split = split_outer(lowering.plan, band.whole);
  const auto run = [band, per_row = band.whole.outer / split.extent](const Slice& slice) {
    const int64_t outer = slice.rows * per_row;
    std::memset(slice.operands[1], 0, outer * band.whole.length * band.whole.inner * element_bytes);
    band.insert(outer, slice.floats(0), slice.floats(1));
  };
  lowering.add(
      node, {.split = split, .operands = {reads(g), writes(result)}, .make_kernel = always(run)});
}

Layout concat_layout(const Lowering& lowering, const Node& node) {
  Layout plain = plain_layout(lowering.graph.type(node.outputs[0]).rank());
  for (const Value input : node.inputs) {
    const std::optional<Tensor> part = lowering.peek(input);
    if (part && !part->is_laid_out(plain)) return part->inherited_layout();
  }
  return plain;
}

void lower_concat(Lowering& lowering, const Node& node) {
  const Tensor result = lowering.define(node.outputs[0], concat_layout(lowering, node));
  const int64_t axis = resolve_axis(node["dim"].integer(), result.shape);
  const AxisView whole = result.around(axis);
  Task task{.split = split_outer(lowering.plan, whole), .operands = {writes(result)}};
  std::vector<AxisBand> bands;
  for (const Value input : node.inputs) {
    const Tensor part = lowering.tensor(input, result.layout);
    bands.push_back(
        {whole, bands.empty() ? 0 : bands.back().start + bands.back().length, part.size(axis)});
    task.operands.push_back(reads(part));
  }
  task.make_kernel = always([bands, per_row = whole.outer / task.split.extent](const Slice& slice) {
    for (size_t index = 0; index < bands.size(); ++index) {
      bands[index].insert(slice.rows * per_row, slice.floats(index + 1), slice.floats(0));
    }
  });
  lowering.add(node, std::move(task));
}

}  // namespace

Rules movement_rules() {
  return {{"reshape", lower_reshape},
          {"detach", lower_reshape},
          {"permute", lower_permute},
          {"slice", lower_slice},
          {"slice_backward", lower_slice_backward},
          {"concat", lower_concat}};
}

}  // namespace dagweft::onednn
