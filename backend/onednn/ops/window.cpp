#include <dagweft/backend/onednn/ops/window.hpp>

#include <algorithm>

#include <dagweft/backend/onednn/kernels/copies.hpp>
#include <dagweft/backend/onednn/lowering/rules.hpp>
#include <dagweft/ir/attributes.hpp>

// oneDNN's pooling skips NaN, lacks adaptive windows, and falls to `ref` when dilated. These
// kernels serve every kind of pooling, interpolation and padding.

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

/// Calls `kernel(table, places, slice)`. The slice's operands begin with the source and the target.
template <class Run>
Task task_over_windows(const PlanBuilder& plan, const Run& kernel, WindowTable table,
                       const Dim& leading, const BufferView& source, const BufferView& target,
                       bool may_cut_samples = true) {
  const int64_t places = target.elements() / table.width;
  Split split = plan.split_by(leading, static_cast<double>(source.elements()));
  const bool by_places = may_cut_samples && !plan.shares_evenly(split.extent);
  if (by_places)
    split =
        plan.split_by(places, static_cast<double>(std::max(source.elements(), target.elements())));
  auto run = [=, table = std::move(table), per_row = places / split.extent](const Slice& slice) {
    kernel(table, {by_places ? slice.first * per_row : 0, slice.rows * per_row}, slice);
  };
  return {.split = split,
          .operands = {by_places ? reads_whole(source) : reads(source), writes(target)},
          .make_kernel = always(std::move(run))};
}

/// The longest run of windows that only copy consecutive places, as the inside of a padding does.
Places copied_run(const Windows& windows) {
  Places longest{0, 0};
  for (int64_t place = 0, count = 0; place < std::ssize(windows); ++place) {
    const std::vector<Tap>& taps = windows[place];
    const bool copies = taps.size() == 1 && taps[0].weight == 1;
    if (!copies || (count > 0 && windows[place - 1][0].index + 1 != taps[0].index)) count = 0;
    if (copies && ++count > longest.count) longest = {place + 1 - count, count};
  }
  return longest;
}

/// One window's sum in each of some rows, for a table of width 1.
void sum_down_rows(const WindowTable& table, int64_t place, int64_t rows, const float* x,
                   float* y) {
  const int64_t from = table.input_places;
  const int64_t to = table.output_places();
  for (int64_t row = 0; row < rows; ++row) y[row * to + place] = 0;
  for (int32_t tap = table.starts[place]; tap < table.starts[place + 1]; ++tap) {
    const float* column = x + table.offsets[tap];
    const float weight = table.weights[tap];
    for (int64_t row = 0; row < rows; ++row) y[row * to + place] += weight * column[row * from];
  }
}

/// Copies the run of each row, and sums the windows at its ends while those rows are in the cache.
void copy_with_ends(const WindowTable& table, Places run, int64_t rows, const float* x, float* y) {
  constexpr int64_t rows_at_once = 32;
  const int64_t from = table.input_places;
  const int64_t to = table.output_places();
  for (int64_t some = 0; rows > 0; rows -= some, x += some * from, y += some * to) {
    some = std::min(rows, rows_at_once);
    copy_stretches({some, run.count, from, to}, x + table.offsets[table.starts[run.first]],
                   y + run.first);
    for (int64_t place = 0; place < run.first; ++place) sum_down_rows(table, place, some, x, y);
    for (int64_t place = run.first + run.count; place < to; ++place)
      sum_down_rows(table, place, some, x, y);
  }
}

void lower_resample(Lowering& lowering, const Node& node) {
  const int64_t axis = attr::Resample(node).dim();
  BufferView x = lowering.as_it_is(node.inputs[0]);
  const int64_t length = lowering.graph.type(node.outputs[0]).shape[axis].size;
  const Windows windows = windows_of(node, axis, x.size(axis), length);
  // Padding the innermost axis is mostly a copy, which is cheaper than changing the layout.
  const Places run = copied_run(windows);
  if (const AxisView rows = x.around(axis);
      rows.inner == 1 && 2 * run.count > length && lowering.plan.shares_evenly(rows.leading.size)) {
    const auto copy = [run](const WindowTable& table, Places places, const Slice& slice) {
      copy_with_ends(table, run, places.count / table.output_places(), slice.floats(0),
                     slice.floats(1));
    };
    return lowering.add(node, task_over_windows(lowering.plan, copy,
                                                table_of(windows, rows.length, 1), rows.leading, x,
                                                lowering.define(node.outputs[0], x.layout), false));
  }
  // The kernel vectorizes over the axes inside this one, so they should hold enough elements.
  if (axis >= 2 && x.around(axis).inner < std::min<int64_t>(x.size(1), 8)) {
    x = lowering.tensor(node.inputs[0], channels_last(x.rank()));
  }
  const BufferView y = lowering.define(node.outputs[0], x.layout);
  const AxisView view = x.around(axis);
  lowering.add(node, window_sum_task(lowering.plan, table_of(windows, view.length, view.inner),
                                     view.leading, x, y));
}

bool is_gradient_of(const Graph& graph, const Node& node, const Node& pool) {
  return node.is(OpId::window_max_backward) && node.inputs[1] == pool.inputs[0] &&
         attr::WindowMaxBackward(node).windows() == attr::WindowMax(pool).windows() &&
         graph.type(node.inputs[0]) == graph.type(pool.outputs[0]);
}

/// The gradient of that pooling, if it alone would keep the input alive until backward. The
/// winners of the windows then take the input's place.
const Node* sole_gradient(const Lowering& lowering, const Node& pool) {
  const Node* gradient = nullptr;
  for (const Node* reader : lowering.uses.readers(pool.inputs[0])) {
    if (reader == &pool || reader->provenance.phase == Phase::forward) continue;
    if (gradient || !is_gradient_of(lowering.graph, *reader, pool)) return nullptr;
    gradient = reader;
  }
  return gradient;
}

BufferView pooled_input(Lowering& lowering, Value x) {
  return lowering.tensor(x, channels_last(lowering.graph.type(x).rank()));
}

void lower_window_max(Lowering& lowering, const Node& node) {
  const BufferView x = pooled_input(lowering, node.inputs[0]);
  const BufferView y = lowering.define(node.outputs[0], x.layout);
  const Node* gradient = y.elements() < x.elements() ? sole_gradient(lowering, node) : nullptr;
  const auto largest = [=](const WindowTable& table, Places places, const Slice& slice) {
    window_max(table, places, slice.floats(0), slice.floats(1),
               gradient ? slice.floats(2) : nullptr);
  };
  Task task =
      task_over_windows(lowering.plan, largest, pooling_table(node, x, y), x.shape[0], x, y);
  if (gradient) {
    const BufferView winners = lowering.plan.add_tensor({y.shape, DType::int32}, y.layout);
    task.operands.push_back(writes(winners));
    lowering.workspaces.emplace(gradient, winners);
  }
  lowering.add(node, std::move(task));
}

/// Those that forward stored, or else new ones.
BufferView winners_for(Lowering& lowering, const Node& node, const BufferView& g,
                       const WindowTable& table) {
  if (lowering.workspaces.contains(&node)) return lowering.workspaces.at(&node);
  const BufferView x = pooled_input(lowering, node.inputs[1]);
  BufferView winners = lowering.plan.add_tensor({g.shape, DType::int32}, g.layout);
  const auto find = [](const WindowTable& windows, Places places, const Slice& slice) {
    window_max(windows, places, slice.floats(0), nullptr, slice.floats(1));
  };
  Task task = task_over_windows(lowering.plan, find, table, x.shape[0], x, winners);
  task.name = "window_argmax";
  lowering.plan.add(std::move(task));
  return winners;
}

void lower_window_max_backward(Lowering& lowering, const Node& node) {
  const BufferView g = pooled_input(lowering, node.inputs[0]);
  const BufferView x_grad = lowering.define(node.outputs[0], g.layout);
  const WindowTable table = pooling_table(node, x_grad, g);
  const BufferView winners = winners_for(lowering, node, g, table);
  const WindowCoverage coverage(table);
  const auto run = [coverage](const WindowTable& windows, Places places, const Slice& slice) {
    window_max_backward(windows, coverage, places, slice.floats(1), slice.floats(2),
                        slice.floats(0));
  };
  const bool overlaps = std::ranges::count(coverage.is_repeat, 1) > 0;
  Task task = task_over_windows(lowering.plan, run, table, g.shape[0], x_grad, g, !overlaps);
  // A gradient goes from the windows to their inputs.
  std::swap(task.operands[0].written, task.operands[1].written);
  task.operands.push_back(reads(winners));
  lowering.add(node, std::move(task));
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

Task window_sum_task(const PlanBuilder& plan, WindowTable table, const Dim& leading,
                     const BufferView& source, const BufferView& target,
                     const std::optional<BufferView>& bias) {
  const auto run = [biased = bias.has_value()](const WindowTable& windows, Places places,
                                               const Slice& slice) {
    window_sum(windows, places, slice.floats(0), slice.floats(1),
               biased ? slice.floats(2) : nullptr);
  };
  Task task = task_over_windows(plan, run, std::move(table), leading, source, target);
  if (bias) task.operands.push_back(reads_whole(*bias));
  return task;
}

Rules window_rules() {
  return {{OpId::resample, lower_resample},
          {OpId::window_max, lower_window_max},
          {OpId::window_max_backward, lower_window_max_backward}};
}

}  // namespace dagweft::onednn
