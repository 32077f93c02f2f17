#include <algorithm>

#include <dagweft/backend/onednn/kernels/moments.hpp>
#include <dagweft/backend/onednn/kernels/rotation.hpp>
#include <dagweft/backend/onednn/kernels/rows.hpp>
#include <dagweft/backend/onednn/kernels/walk.hpp>
#include <dagweft/backend/onednn/lowering/rules.hpp>
#include <dagweft/backend/onednn/ops/index_check.hpp>
#include <dagweft/backend/onednn/schedule/buffer_assignment.hpp>
#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/ops/rules.hpp>

// Ops that see a tensor as rows along one axis, which they want innermost.

namespace dagweft::onednn {
namespace {

/// The tensor with that axis innermost, and the others in the order that they have.
BufferView rows_along(Lowering& lowering, Value value, int64_t axis) {
  const TensorType& type = lowering.graph.type(value);
  axis = resolve_axis(axis, type.shape);
  Layout layout = lowering.as_it_is(value, with_innermost(type.rank(), axis)).layout;
  std::erase(layout, axis);
  layout.push_back(axis);
  return lowering.tensor(value, layout);
}

struct RowSplit {
  Split split;
  int64_t width;
  int64_t per_row;

  RowSplit(const Lowering& lowering, const BufferView& tensor)
      : split(split_leading(lowering.plan, tensor, 1)),
        width(tensor.row_width()),
        per_row(tensor.elements() / width / split.extent) {}

  RowShape of(const Slice& slice) const { return {slice.rows * per_row, width}; }
};

void lower_softmax(Lowering& lowering, const Node& node) {
  const BufferView x = rows_along(lowering, node.inputs[0], attr::Softmax(node).dim());
  const BufferView y = lowering.define(node.outputs[0], x.layout);
  const RowSplit rows(lowering, x);
  const auto run = [rows, logarithm = node.is(OpId::log_softmax)](const Slice& slice) {
    softmax(rows.of(slice), logarithm, slice.floats(0), slice.floats(1));
  };
  lowering.add(
      node, {.split = rows.split, .operands = {reads(x), writes(y)}, .make_kernel = always(run)});
}

void lower_cross_entropy(Lowering& lowering, const Node& node) {
  const BufferView logits = lowering.plain(node.inputs[0]);
  const BufferView labels = lowering.plain(node.inputs[1]);
  const BufferView loss = lowering.define_plain(node.outputs[0]);
  const BufferView residual = lowering.define_plain(node.outputs[1]);
  const RowSplit rows(lowering, logits);
  const auto run = [rows, check = IndexCheck(lowering.graph, node),
                    ignored = attr::SoftmaxCrossEntropy(node).ignore_index()](const Slice& slice) {
    check(slice.ints(1), rows.of(slice).rows);
    cross_entropy(rows.of(slice), ignored, slice.floats(0), slice.ints(1), slice.floats(2),
                  slice.floats(3));
  };
  lowering.add(node, {.split = rows.split,
                      .operands = {reads(logits), reads(labels), writes(loss), writes(residual)},
                      .make_kernel = always(run)});
}

/// From the rows of `x`, in the order of its memory, to those of a plain table that broadcasts.
Walk rows_of_table(const BufferView& x, const BufferView& table) {
  Sizes sizes;
  Sizes strides;
  for (const int64_t axis : std::span(x.layout).first(x.rank() - 1)) {
    const int64_t own = axis - (x.rank() - table.rank());
    if (x.size(axis) == 1) continue;
    sizes.push_back(x.size(axis));
    strides.push_back(own < 0 || table.size(own) == 1 ? 0 : table.strides()[own]);
  }
  return {sizes, strides};
}

void lower_rotate_pairs(Lowering& lowering, const Node& node) {
  const BufferView x = rows_along(lowering, node.inputs[0], -1);
  const BufferView cosines = lowering.plain(node.inputs[1]);
  const BufferView sines = lowering.plain(node.inputs[2]);
  const BufferView y = lowering.define(node.outputs[0], x.layout);
  const RowSplit rows(lowering, x);
  const auto run = [rows, walk = rows_of_table(x, cosines), pairs = cosines.size(-1),
                    interleaved = attr::RotatePairs(node).interleaved()](const Slice& slice) {
    const auto rotate = [&](int64_t done, int64_t angles, Walk::Runs runs) {
      for (int64_t count = 0; count < runs.count; ++count, angles += runs.spacing) {
        const int64_t first = (done + count * runs.length) * rows.width;
        rotate_pairs({runs.length, rows.width, pairs, walk.stride(), interleaved},
                     slice.floats(0) + first, slice.floats(1) + angles, slice.floats(2) + angles,
                     slice.floats(3) + first);
      }
    };
    walk.cover(slice.first * rows.per_row, rows.of(slice).rows, rotate);
  };
  lowering.add(node, {.split = rows.split,
                      .operands = {reads(x), reads_whole(cosines), reads_whole(sines), writes(y)},
                      .make_kernel = always(run)});
}

RowNorm norm_of(const Node& node) {
  return {static_cast<float>(attr::RowNorm(node).eps()), attr::RowNorm(node).centred()};
}

void lower_row_norm(Lowering& lowering, const Node& node) {
  const BufferView x = rows_along(lowering, node.inputs[0], -1);
  const BufferView weight = lowering.plain(node.inputs[1]);
  const BufferView bias = lowering.plain(node.inputs[2]);
  const BufferView y = lowering.define(node.outputs[0], x.layout);
  const RowSplit rows(lowering, x);
  const auto run = [rows, norm = norm_of(node)](const Slice& slice) {
    row_norm(rows.of(slice), norm, slice.floats(0), slice.floats(1), slice.floats(2),
             slice.floats(3));
  };
  lowering.add(node, {.split = rows.split,
                      .operands = {reads(x), reads_whole(weight), reads_whole(bias), writes(y)},
                      .make_kernel = always(run)});
}

void lower_row_norm_backward(Lowering& lowering, const Node& node) {
  const BufferView x = rows_along(lowering, node.inputs[1], -1);
  const BufferView g = lowering.tensor(node.inputs[0], x.layout);
  const BufferView weight = lowering.plain(node.inputs[2]);
  const BufferView x_grad = lowering.define(node.outputs[0], x.layout);
  const BufferView weight_grad = lowering.define_plain(node.outputs[1]);
  const BufferView bias_grad = lowering.define_plain(node.outputs[2]);
  const RowSplit rows(lowering, x);
  const TaskOperand weight_parts = lowering.plan.partial(weight_grad, rows.split);
  const TaskOperand bias_parts = lowering.plan.partial(bias_grad, rows.split);
  const auto run = [rows, norm = norm_of(node)](const Slice& slice) {
    if (slice.opens) {
      for (const size_t total : {4, 5}) std::fill_n(slice.floats(total), rows.width, 0.F);
    }
    row_norm_backward(rows.of(slice), norm, slice.floats(0), slice.floats(1), slice.floats(2),
                      slice.floats(3), slice.floats(4), slice.floats(5));
  };
  lowering.add(node, {.split = rows.split,
                      .operands = {reads(g), reads(x), reads_whole(weight), writes(x_grad),
                                   weight_parts, bias_parts},
                      .make_kernel = always(run)});
  lowering.plan.combine(weight_parts, weight_grad);
  lowering.plan.combine(bias_parts, bias_grad);
}

/// A thread's running moments, stored as the count of rows, the means and the variances.
struct RunningMoments {
  float* data;
  int64_t width;

  static int64_t bytes(int64_t width) { return (1 + 2 * width) * float_bytes; }
  Moments moments() const { return {data + 1, data + 1 + width}; }
  /// Merges them into `whole`, which covers `seen` rows, and adds their rows to `seen`.
  void merge_into(Moments whole, float& seen) const {
    if (seen == 0) {
      std::copy_n(moments().mean, width, whole.mean);
      std::copy_n(moments().variance, width, whole.variance);
    } else {
      merge_moments(width, *data / (seen + *data), moments(), whole);
    }
    seen += *data;
  }
};

void lower_moments(Lowering& lowering, const Node& node) {
  PlanBuilder& plan = lowering.plan;
  const BufferView x = plan.bf16.before_rounding(rows_along(lowering, node.inputs[0], 1));
  const RowSplit rows(lowering, x);
  const Buffer per_thread{.bytes = RunningMoments::bytes(rows.width),
                          .copies = workers(rows.split, plan.threads())};
  const BufferId parts = plan.add_buffer(per_thread);
  const auto measure = [rows](const Slice& slice) {
    const RunningMoments part{static_cast<float*>(slice.scratch), rows.width};
    const RunningMoments own{slice.floats(1), rows.width};
    *part.data = static_cast<float>(slice.rows);
    measure_columns(rows.of(slice), slice.floats(0), part.moments());
    if (slice.opens) *own.data = 0;
    part.merge_into(own.moments(), *own.data);
  };
  lowering.add(node, {.split = rows.split,
                      .operands = {reads(x), {parts, Access::partial, true}},
                      .make_kernel = always(measure, per_thread.bytes)});

  const auto merge = [per_thread, width = rows.width](const Slice& slice) {
    float seen = 0;
    for (int copy = 0; copy < per_thread.copies; ++copy) {
      const RunningMoments part{slice.floats(0) + copy * copy_spacing(per_thread) / float_bytes,
                                width};
      part.merge_into({slice.floats(1), slice.floats(2)}, seen);
    }
  };
  plan.add({.name = "combine",
            .operands = {{parts, Access::whole},
                         writes(lowering.define_plain(node.outputs[0])),
                         writes(lowering.define_plain(node.outputs[1]))},
            .make_kernel = always(merge)});
}

}  // namespace

Rules row_rules() {
  return {{OpId::softmax, lower_softmax},
          {OpId::log_softmax, lower_softmax},
          {OpId::softmax_cross_entropy, lower_cross_entropy},
          {OpId::rotate_pairs, lower_rotate_pairs},
          {OpId::row_norm, lower_row_norm},
          {OpId::row_norm_backward, lower_row_norm_backward},
          {OpId::moments, lower_moments}};
}

}  // namespace dagweft::onednn
