#include <dagweft/backend/onednn/lower/window.hpp>

#include <dagweft/backend/onednn/lower/rules.hpp>

// oneDNN's pooling skips NaN, lacks adaptive windows, and falls to `ref` when dilated. These
// kernels serve every kind of pooling, interpolation and padding, and need no workspace.

namespace dagweft::onednn {
namespace {

/// The windows over two axes, as windows over the one axis that they make together.
Windows crossed(const Windows& outer, const Windows& inner, int64_t inner_length) {
  Windows result;
  for (const std::vector<Tap>& rows : outer) {
    for (const std::vector<Tap>& columns : inner) {
      std::vector<Tap>& taps = result.emplace_back();
      for (const Tap& row : rows) {
        for (const Tap& column : columns) taps.push_back({row.index * inner_length + column.index});
      }
    }
  }
  return result;
}

WindowTable pooling_table(const Node& node, const Tensor& x) {
  Windows windows = windows_of(node);
  for (int64_t axis = 3; axis < x.rank(); ++axis) {
    windows = crossed(windows, windows_of(node, axis - 2), x.size(axis));
  }
  return table_of(windows, x.elements() / x.size(0) / x.size(1), x.size(1));
}

void lower_resample(Lowering& lowering, const Node& node) {
  const int64_t axis = node["dim"].integer();
  Tensor x = lowering.as_it_is(node.inputs[0]);
  // Vectors run along what is inside the axis, so that should not be nearly nothing.
  if (axis >= 2 && x.around(axis).inner < std::min<int64_t>(x.size(1), 8)) {
    x = lowering.tensor(node.inputs[0], channels_last(x.rank()));
  }
  const Tensor y = lowering.define(node.outputs[0], x.layout);
  const AxisView view = x.around(axis);
  const WindowTable table = table_of(windows_of(node), view.length, view.inner);
  const WindowSharing sharing(lowering.plan, table, view.leading, x, y);
  const auto run = [=](const Slice& slice) {
    window_sum(table, sharing.of(slice), slice.floats(0), slice.floats(1));
  };
  lowering.add(node, {.split = sharing.split,
                      .operands = {sharing.source, writes(y)},
                      .make_kernel = always(run)});
}

void lower_window_max(Lowering& lowering, const Node& node) {
  const Tensor x =
      lowering.tensor(node.inputs[0], channels_last(lowering.graph.type(node.inputs[0]).rank()));
  const Tensor y = lowering.define(node.outputs[0], x.layout);
  const WindowTable table = pooling_table(node, x);
  const WindowSharing sharing(lowering.plan, table, x.shape[0], x, y);
  const auto run = [=](const Slice& slice) {
    window_max(table, sharing.of(slice), slice.floats(0), slice.floats(1));
  };
  lowering.add(node, {.split = sharing.split,
                      .operands = {sharing.source, writes(y)},
                      .make_kernel = always(run)});
}

void lower_window_max_backward(Lowering& lowering, const Node& node) {
  const Tensor x =
      lowering.tensor(node.inputs[1], channels_last(lowering.graph.type(node.inputs[1]).rank()));
  const Tensor g = lowering.tensor(node.inputs[0], x.layout);
  const Tensor x_grad = lowering.define(node.outputs[0], x.layout);
  const Split split = lowering.plan.split_by(x.shape[0], static_cast<double>(x.elements()));
  const auto run = [table = pooling_table(node, x),
                    per_row = x.size(0) / split.extent](const Slice& slice) {
    window_max_backward(table, slice.rows * per_row, slice.floats(0), slice.floats(1),
                        slice.floats(2));
  };
  lowering.add(node, {.split = split,
                      .operands = {reads(g), reads(x), writes(x_grad)},
                      .make_kernel = always(run)});
}

}  // namespace

WindowTable table_of(const Windows& windows, int64_t input_places, int64_t width) {
  WindowTable table{.input_places = input_places, .width = width};
  for (const std::vector<Tap>& window : windows) {
    for (const Tap& tap : window) table.add_tap(tap.index, tap.weight);
    table.end_window();
  }
  return table;
}

WindowSharing::WindowSharing(const PlanBuilder& plan, const WindowTable& table, const Dim& leading,
                             const Tensor& from, const Tensor& to)
    : split(plan.split_by(leading, static_cast<double>(from.elements()))), source(reads(from)) {
  const int64_t places = to.elements() / table.width;
  if (!plan.shares_evenly(split.extent)) {
    split = plan.split_by(places, static_cast<double>(std::max(from.elements(), to.elements())));
    source = reads_whole(from);
  }
  places_per_row = places / split.extent;
}

Rules window_rules() {
  return {{"resample", lower_resample},
          {"window_max", lower_window_max},
          {"window_max_backward", lower_window_max_backward}};
}

}  // namespace dagweft::onednn
