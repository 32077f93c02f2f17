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
  const Split split = lowering.plan.split_by(view.leading, static_cast<double>(x.elements()));
  const auto run = [table = table_of(windows_of(node), view.length, view.inner),
                    per_row = view.outer / split.extent](const Slice& slice) {
    window_sum(table, slice.rows * per_row, slice.floats(0), slice.floats(1));
  };
  lowering.add(node,
               {.split = split, .operands = {reads(x), writes(y)}, .make_kernel = always(run)});
}

/// Both directions: the input is the last operand, and the gradient, if any, the first.
void lower_window_max(Lowering& lowering, const Node& node) {
  const Layout layout = channels_last(lowering.graph.type(node.outputs[0]).rank());
  const Tensor x = lowering.tensor(node.inputs.back(), layout);
  Task task{.split = lowering.plan.split_by(x.shape[0], static_cast<double>(x.elements()))};
  for (const Value input : node.inputs)
    task.operands.push_back(reads(lowering.tensor(input, layout)));
  task.operands.push_back(writes(lowering.define(node.outputs[0], layout)));
  task.make_kernel = always([table = pooling_table(node, x), forward = node.is("window_max"),
                             per_row = x.size(0) / task.split.extent](const Slice& slice) {
    if (forward) return window_max(table, slice.rows * per_row, slice.floats(0), slice.floats(1));
    window_max_backward(table, slice.rows * per_row, slice.floats(0), slice.floats(1),
                        slice.floats(2));
  });
  lowering.add(node, std::move(task));
}

}  // namespace

WindowTable table_of(const Windows& windows, int64_t input_places, int64_t width) {
  WindowTable table{.input_places = input_places, .width = width};
  for (const std::vector<Tap>& window : windows) {
    for (const Tap& tap : window) {
      table.offsets.push_back(static_cast<int32_t>(tap.index * width));
      table.weights.push_back(static_cast<float>(tap.weight));
    }
    table.starts.push_back(static_cast<int32_t>(table.offsets.size()));
  }
  return table;
}

Rules window_rules() {
  return {{"resample", lower_resample},
          {"window_max", lower_window_max},
          {"window_max_backward", lower_window_max}};
}

}  // namespace dagweft::onednn
