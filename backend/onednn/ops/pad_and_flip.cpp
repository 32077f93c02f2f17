#include <algorithm>

#include <dagweft/backend/onednn/kernels/copies.hpp>
#include <dagweft/backend/onednn/lowering/rules.hpp>
#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/ops/pad_and_flip.hpp>

// Padding, flipping and rolling take one pass, however many axes they change.

namespace dagweft::onednn {
namespace {

/// Where the elements of a result lie in its source. Its axes are in logical order.
struct Box {
  std::vector<BoxAxis> axes;
  int64_t offset = 0;  ///< Of the first element that is copied.

  Box(const BufferView& source, const BufferView& result) {
    const Sizes from = source.strides();
    const Sizes to = result.strides();
    for (int64_t axis = 0; axis < result.rank(); ++axis) {
      axes.push_back({result.size(axis), 0, result.size(axis), from[axis], to[axis]});
    }
  }

  void pad(const Margin& margin) {
    BoxAxis& axis = axes[margin.axis];
    axis.first = std::max<int64_t>(margin.before, 0);
    axis.end -= std::max<int64_t>(margin.after, 0);
    offset += (axis.first - margin.before) * axis.source_stride;
  }

  void flip(int64_t index) {
    BoxAxis& axis = axes[index];
    offset += (axis.length - 1) * axis.source_stride;
    axis.source_stride = -axis.source_stride;
  }
};

bool is_unchanged(const BoxAxis& axis) {
  return axis.end - axis.first == axis.length && axis.source_stride == axis.target_stride;
}

/// The axes to copy along, in memory order. Slices cut the first, so there is one even for a single
/// element.
std::vector<BoxAxis> axes_to_walk(const Box& box, const Layout& layout) {
  std::vector<BoxAxis> axes;
  for (const int64_t axis : layout) {
    if (box.axes[axis].length > 1) axes.push_back(box.axes[axis]);
  }
  if (axes.empty()) return {{1, 0, 1, 1, 1}};
  while (axes.size() > 1 && is_unchanged(axes.back())) axes.pop_back();
  return axes;
}

/// The first axis, restricted to `length` positions from `start`.
BoxAxis part_of(BoxAxis axis, int64_t start, int64_t length) {
  axis.length = length;
  axis.first = std::clamp<int64_t>(axis.first - start, 0, length);
  axis.end = std::clamp<int64_t>(axis.end - start, 0, length);
  return axis;
}

/// Where the axis that threads share is flipped, each takes the rows that it has just computed. Its
/// source then stays in its own cache, and needs no barrier.
Task mirroring_task(const std::vector<BoxAxis>& axes, int64_t offset, const Split& split,
                    const BufferView& x, const BufferView& y) {
  const auto run = [=, outer = axes[0]](const Slice& slice) {
    const int64_t per_row = outer.length / split.extent;
    const int64_t others = outer.length - slice.rows * per_row;
    copy_box(part_of(outer, 0, slice.rows * per_row), std::span(axes).subspan(1),
             slice.floats(0) + offset + others * outer.source_stride,
             slice.floats(1) + (others - slice.first * per_row) * outer.target_stride, 0);
  };
  return {.split = split, .operands = {reads(x), writes_own_part(y)}, .make_kernel = always(run)};
}

void lower_pad_or_flip(Lowering& lowering, const Node& node) {
  const BufferView x =
      lowering.tensor(node.inputs[0], lowering.as_it_is(node.inputs[0]).inherited_layout());
  const BufferView y = lowering.define(node.outputs[0], x.layout);
  Box box(x, y);
  float padding = 0;
  if (node.is(OpId::pad)) {
    for (const Margin& margin : margins_of(node.attributes)) box.pad(margin);
    padding = element_bits(attr::Pad(node).value(), y.dtype);
  } else {
    for (const int64_t axis : attr::Flip(node).dims()) box.flip(axis);
  }

  const std::vector<BoxAxis> axes = axes_to_walk(box, y.layout);
  const Dim leading = y.elements() > 1 ? y.in_memory()[0] : Dim();
  const Split split = lowering.plan.split_by(leading, static_cast<double>(y.elements()));
  const BoxAxis outer = axes[0];
  if (outer.source_stride < 0)
    return lowering.add(node, mirroring_task(axes, box.offset, split, x, y));
  const bool rows_match =
      outer.end - outer.first == outer.length && outer.source_stride * outer.length == x.elements();
  const auto run = [=, offset = box.offset,
                    per_row = outer.length / split.extent](const Slice& slice) {
    const int64_t start = slice.first * per_row;
    const int64_t skipped =
        rows_match ? 0 : std::clamp(start, outer.first, outer.end - 1) - outer.first;
    copy_box(part_of(outer, start, slice.rows * per_row), std::span(axes).subspan(1),
             slice.floats(0) + offset + skipped * outer.source_stride, slice.floats(1), padding);
  };
  lowering.add(node, {.split = split,
                      .operands = {rows_match ? reads(x) : reads_whole(x), writes(y)},
                      .make_kernel = always(run)});
}

/// An axis that is rolled by a `shift` from 1 up to its length.
struct RolledAxis {
  int64_t length;
  int64_t shift;
  int64_t stride;
};

void copy_rolled(std::span<const RolledAxis> axes, int64_t elements, const float* x, float* y);

/// Moves the places from `first` up to `end` of the first axis. `x` is where they start, and `y`
/// where the axis does.
void copy_rolled_places(std::span<const RolledAxis> axes, int64_t first, int64_t end,
                        const float* x, float* y) {
  const auto [length, shift, stride] = axes[0];
  const int64_t wrap = std::clamp(length - shift, first, end);
  if (wrap > first)
    copy_rolled(axes.subspan(1), (wrap - first) * stride, x, y + (first + shift) * stride);
  if (end > wrap) {
    copy_rolled(axes.subspan(1), (end - wrap) * stride, x + (wrap - first) * stride,
                y + (wrap + shift - length) * stride);
  }
}

/// `axes` are in memory order, and the elements hold the first of them a whole number of times.
void copy_rolled(std::span<const RolledAxis> axes, int64_t elements, const float* x, float* y) {
  if (axes.empty()) return copy_stretches({1, elements}, x, y);
  const int64_t block = axes[0].length * axes[0].stride;
  if (axes.size() == 1) {
    const int64_t wrapped = axes[0].shift * axes[0].stride;
    copy_stretches({elements / block, block - wrapped, block, block}, x, y + wrapped);
    return copy_stretches({elements / block, wrapped, block, block}, x + block - wrapped, y);
  }
  for (int64_t done = 0; done < elements; done += block)
    copy_rolled_places(axes, 0, axes[0].length, x + done, y + done);
}

std::vector<RolledAxis> rolled_axes(const Node& node, const BufferView& x) {
  const Sizes dims = attr::Roll(node).dims();
  const Sizes shifts = attr::Roll(node).shifts();
  std::vector<RolledAxis> axes;
  for (size_t index = 0; index < dims.size(); ++index) {
    const int64_t length = x.size(dims[index]);
    const int64_t shift = (shifts[index] % length + length) % length;
    if (shift > 0) axes.push_back({length, shift, x.strides()[dims[index]]});
  }
  std::ranges::sort(axes, std::greater(), &RolledAxis::stride);
  return axes;
}

void lower_roll(Lowering& lowering, const Node& node) {
  const BufferView x = lowering.as_it_is(node.inputs[0]);
  const std::vector<RolledAxis> axes = rolled_axes(node, x);
  if (axes.empty()) return lowering.define_view(node.outputs[0], x.buffer, x.layout);
  const BufferView y = lowering.define(node.outputs[0], x.layout);
  const Dim leading = x.in_memory()[0];
  const Split split = lowering.plan.split_by(leading, static_cast<double>(x.elements()));
  // As with a flip, threads that share a rolled axis each move the rows that they have computed.
  const bool rolls_rows = axes[0].length * axes[0].stride == x.elements();
  const auto run = [=, per_row = leading.size / split.extent,
                    row_elements = x.elements() / split.extent](const Slice& slice) {
    if (!rolls_rows)
      return copy_rolled(axes, slice.rows * row_elements, slice.floats(0), slice.floats(1));
    copy_rolled_places(axes, slice.first * per_row, (slice.first + slice.rows) * per_row,
                       slice.floats(0), slice.floats(1));
  };
  lowering.add(node, {.split = split,
                      .operands = {reads(x), rolls_rows ? writes_own_part(y) : writes(y)},
                      .make_kernel = always(run)});
}

}  // namespace

Rules pad_and_flip_rules() {
  return {
      {OpId::pad, lower_pad_or_flip}, {OpId::flip, lower_pad_or_flip}, {OpId::roll, lower_roll}};
}

}  // namespace dagweft::onednn
