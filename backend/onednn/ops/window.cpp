#include <dagweft/backend/onednn/ops/window.hpp>

#include <dagweft/backend/onednn/lowering/rules.hpp>
#include <dagweft/ir/attributes.hpp>

// oneDNN's pooling skips NaN, lacks adaptive windows, and falls to `ref` when dilated. These
// kernels serve every kind of pooling, interpolation and padding, and need no workspace.

namespace dagweft::onednn {
namespace {

/// Combines the windows of two axes into windows over the flattened pair.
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

WindowTable pooling_table(const Node& node, const BufferView& x, const BufferView& y) {
  Windows windows = windows_of(node, 2, x.size(2), y.size(2));
  for (int64_t axis = 3; axis < x.rank(); ++axis) {
    windows = crossed(windows, windows_of(node, axis, x.size(axis), y.size(axis)), x.size(axis));
  }
  return table_of(windows, x.elements() / x.size(0) / x.size(1), x.size(1));
}

void lower_resample(Lowering& lowering, const Node& node) {
  const int64_t axis = attr::Resample(node).dim();
  BufferView x = lowering.as_it_is(node.inputs[0]);
  // The kernel vectorizes over the axes inside this one, so they should hold enough elements.
  if (axis >= 2 && x.around(axis).inner < std::min<int64_t>(x.size(1), 8)) {
    x = lowering.tensor(node.inputs[0], channels_last(x.rank()));
  }
  const BufferView y = lowering.define(node.outputs[0], x.layout);
  const AxisView view = x.around(axis);
  const Windows windows = windows_of(node, axis, x.size(axis), y.size(axis));
  lowering.add(node, window_task(lowering.plan, window_sum,
                                 table_of(windows, view.length, view.inner), view.leading, x, y));
}

void lower_window_max(Lowering& lowering, const Node& node) {
  const BufferView x =
      lowering.tensor(node.inputs[0], channels_last(lowering.graph.type(node.inputs[0]).rank()));
  const BufferView y = lowering.define(node.outputs[0], x.layout);
  const WindowKernel largest = [](const WindowTable& table, Places places, const float* from,
                                  float* to,
                                  const float* /*bias*/) { window_max(table, places, from, to); };
  lowering.add(node,
               window_task(lowering.plan, largest, pooling_table(node, x, y), x.shape[0], x, y));
}

void lower_window_max_backward(Lowering& lowering, const Node& node) {
  const BufferView x =
      lowering.tensor(node.inputs[1], channels_last(lowering.graph.type(node.inputs[1]).rank()));
  const BufferView g = lowering.tensor(node.inputs[0], x.layout);
  const BufferView x_grad = lowering.define(node.outputs[0], x.layout);
  const Split split = lowering.plan.split_by(x.shape[0], static_cast<double>(x.elements()));
  const WindowTable table = pooling_table(node, x, g);
  const auto run = [table, coverage = WindowCoverage(table),
                    per_row = x.size(0) / split.extent](const Slice& slice) {
    window_max_backward(table, coverage, slice.rows * per_row, slice.floats(0), slice.floats(1),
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

Task window_task(const PlanBuilder& plan, WindowKernel kernel, WindowTable table,
                 const Dim& leading, const BufferView& source, const BufferView& target,
                 const std::optional<BufferView>& bias) {
  const int64_t places = target.elements() / table.width;
  Split split = plan.split_by(leading, static_cast<double>(source.elements()));
  const bool by_places = !plan.shares_evenly(split.extent);
  if (by_places)
    split =
        plan.split_by(places, static_cast<double>(std::max(source.elements(), target.elements())));
  auto run = [=, table = std::move(table), per_row = places / split.extent,
              biased = bias.has_value()](const Slice& slice) {
    kernel(table, {by_places ? slice.first * per_row : 0, slice.rows * per_row}, slice.floats(0),
           slice.floats(1), biased ? slice.floats(2) : nullptr);
  };
  Task task{.split = split,
            .operands = {by_places ? reads_whole(source) : reads(source), writes(target)},
            .make_kernel = always(std::move(run))};
  if (bias) task.operands.push_back(reads_whole(*bias));
  return task;
}

Rules window_rules() {
  return {{OpId::resample, lower_resample},
          {OpId::window_max, lower_window_max},
          {OpId::window_max_backward, lower_window_max_backward}};
}

}  // namespace dagweft::onednn
