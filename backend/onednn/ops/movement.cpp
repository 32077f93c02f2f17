#include <algorithm>

#include <dagweft/backend/onednn/kernels/copies.hpp>
#include <dagweft/backend/onednn/kernels/scan.hpp>
#include <dagweft/backend/onednn/lowering/rules.hpp>
#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/ops/rules.hpp>

// Ops that only change a tensor's view of memory, and ops that work along one axis in any layout.

namespace dagweft::onednn {
namespace {

void lower_reshape(Lowering& lowering, const Node& node) {
  const BufferView x = lowering.as_it_is(node.inputs[0]);
  const Shape& shape = lowering.graph.type(node.outputs[0]).shape;
  if (const std::optional<Layout> layout = reshaped_layout(x.shape, x.layout, shape)) {
    return lowering.define_view(node.outputs[0], x.buffer, *layout);
  }
  lowering.define_view(node.outputs[0], lowering.plain(node.inputs[0]).buffer,
                       plain_layout(std::ssize(shape)));
}

void lower_permute(Lowering& lowering, const Node& node) {
  const BufferView x = lowering.as_it_is(node.inputs[0]);
  Sizes axes = attr::Permute(node).dims();
  for (int64_t& axis : axes) axis = resolve_axis(axis, x.shape);
  Layout layout = x.layout;
  for (int64_t& axis : layout) axis = std::ranges::find(axes, axis) - axes.begin();
  lowering.define_view(node.outputs[0], x.buffer, layout);
}

/// Some outer rows of [outer, length, inner], and some of their inner columns.
struct AxisPart {
  int64_t outer;
  int64_t first_column;
  int64_t columns;
};

/// Splits work along an axis among threads: by the outer axes, or if there are none, by the inner
/// columns.
struct AxisSharing {
  AxisView view;
  Split split;
  Access access = Access::sliced;

  AxisSharing(const PlanBuilder& plan, const AxisView& around) : view(around) {
    constexpr int64_t least_columns = 1024;
    const auto work = static_cast<double>(view.outer * view.length * view.inner);
    split = plan.split_by(view.leading, work);
    if (const Split finer = plan.split_by(view.outer, work);
        !plan.shares_evenly(split.extent) && finer.extent > split.extent)
      split = finer;
    if (view.outer > 1 || view.inner < least_columns || plan.threads() == 1) return;
    split = plan.split_by(view.inner, static_cast<double>(view.length * view.inner));
    access = Access::whole;
  }

  AxisPart of(const Slice& slice) const {
    if (access == Access::sliced) return {view.outer / split.extent * slice.rows, 0, view.inner};
    const int64_t per_row = view.inner / split.extent;
    return {1, slice.first * per_row, slice.rows * per_row};
  }

  void add(Lowering& lowering, const Node& node, std::vector<TaskOperand> operands,
           std::function<void(const Slice&)> run) const {
    for (TaskOperand& operand : operands) operand.access = access;
    lowering.add(
        node,
        {.split = split, .operands = std::move(operands), .make_kernel = always(std::move(run))});
  }
};

/// Where a band lies within a larger tensor, along one axis.
struct AxisBand {
  AxisView whole;
  int64_t start;
  int64_t length;
  int64_t step = 1;

  void extract(const AxisPart& part, const float* source, float* band) const {
    for_each_run(part, [&](int64_t in_whole, int64_t in_band, const Stretches& stretches) {
      copy_stretches(stretches, source + in_whole, band + in_band);
    });
  }

  void insert(const AxisPart& part, const float* band, float* target) const {
    for_each_run(part, [&](int64_t in_whole, int64_t in_band, Stretches stretches) {
      std::swap(stretches.source_stride, stretches.target_stride);
      copy_stretches(stretches, band + in_band, target + in_whole);
    });
  }

  /// Calls `copy(in whole, in band, stretches from whole to band)`.
  template <class Copy>
  void for_each_run(const AxisPart& part, Copy copy) const {
    const int64_t inner = whole.inner;
    if (step == 1 && part.columns == inner)
      return copy(start * inner, 0,
                  {part.outer, length * inner, whole.length * inner, length * inner});
    for (int64_t row = 0; row < part.outer; ++row) {
      copy((row * whole.length + start) * inner + part.first_column,
           row * length * inner + part.first_column, {length, part.columns, step * inner, inner});
    }
  }
};

AxisBand band_of(const Node& node, const BufferView& whole, const BufferView& band) {
  const int64_t axis = resolve_axis(attr::Slice(node).dim(), whole.shape);
  return {whole.around(axis), attr::Slice(node).start().size, band.size(axis),
          attr::Slice(node).step()};
}

void lower_slice(Lowering& lowering, const Node& node) {
  const BufferView x = lowering.as_it_is(node.inputs[0]);
  const BufferView y = lowering.define(node.outputs[0], x.layout);
  const AxisBand band = band_of(node, x, y);
  const AxisSharing sharing(lowering.plan, band.whole);
  sharing.add(lowering, node, {reads(x), writes(y)}, [=](const Slice& slice) {
    band.extract(sharing.of(slice), slice.floats(0), slice.floats(1));
  });
}

void clear(const AxisView& view, const AxisPart& part, float* tensor) {
  if (part.columns == view.inner) return fill(tensor, part.outer * view.length * view.inner, 0);
  constexpr float zero = 0;
  spread_stretches({view.length, part.columns, 0, view.inner}, &zero, tensor + part.first_column);
}

void lower_slice_backward(Lowering& lowering, const Node& node) {
  const BufferView g = lowering.as_it_is(node.inputs[0]);
  const BufferView result = lowering.define(node.outputs[0], g.inherited_layout());
  const AxisBand band = band_of(node, result, g);
  const AxisSharing sharing(lowering.plan, band.whole);
  sharing.add(lowering, node, {reads(g), writes(result)}, [=](const Slice& slice) {
    clear(band.whole, sharing.of(slice), slice.floats(1));
    band.insert(sharing.of(slice), slice.floats(0), slice.floats(1));
  });
}

Layout concat_layout(const Lowering& lowering, const Node& node) {
  Layout plain = plain_layout(lowering.graph.type(node.outputs[0]).rank());
  for (const Value input : node.inputs) {
    const std::optional<BufferView> part = lowering.peek(input);
    if (part && !part->is_laid_out(plain)) return part->inherited_layout();
  }
  return plain;
}

void lower_concat(Lowering& lowering, const Node& node) {
  const BufferView result = lowering.define(node.outputs[0], concat_layout(lowering, node));
  const int64_t axis = resolve_axis(attr::Concat(node).dim(), result.shape);
  const AxisSharing sharing(lowering.plan, result.around(axis));
  std::vector<TaskOperand> operands = {writes(result)};
  std::vector<AxisBand> bands;
  for (const Value input : node.inputs) {
    const BufferView band = lowering.tensor(input, result.layout);
    bands.push_back({sharing.view, bands.empty() ? 0 : bands.back().start + bands.back().length,
                     band.size(axis)});
    operands.push_back(reads(band));
  }
  sharing.add(lowering, node, operands, [=](const Slice& slice) {
    for (size_t index = 0; index < bands.size(); ++index) {
      bands[index].insert(sharing.of(slice), slice.floats(index + 1), slice.floats(0));
    }
  });
}

void lower_cumsum(Lowering& lowering, const Node& node) {
  const BufferView x = lowering.as_it_is(node.inputs[0]);
  const BufferView y = lowering.define(node.outputs[0], x.layout);
  const AxisSharing sharing(lowering.plan, x.around(attr::Cumsum(node).dim()));
  const auto run = [sharing, dtype = x.dtype,
                    reverse = attr::Cumsum(node).reverse()](const Slice& slice) {
    const auto [outer, first, columns] = sharing.of(slice);
    running_sum({outer, sharing.view.length, sharing.view.inner, columns, reverse}, dtype,
                slice.floats(0) + first, slice.floats(1) + first);
  };
  sharing.add(lowering, node, {reads(x), writes(y)}, run);
}

}  // namespace

Rules movement_rules() {
  return {{OpId::reshape, lower_reshape},
          {OpId::detach, lower_reshape},
          {OpId::permute, lower_permute},
          {OpId::slice, lower_slice},
          {OpId::slice_backward, lower_slice_backward},
          {OpId::concat, lower_concat},
          {OpId::cumsum, lower_cumsum}};
}

}  // namespace dagweft::onednn
