#include <algorithm>
#include <cstring>

#include <dagweft/backend/onednn/kernels/copies.hpp>
#include <dagweft/backend/onednn/kernels/sorting.hpp>
#include <dagweft/backend/onednn/lowering/rules.hpp>
#include <dagweft/backend/onednn/ops/index_check.hpp>
#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/ops/rules.hpp>

// Ops that read or write by index: embedding lookup, gather and their gradients, and sorting.

namespace dagweft::onednn {
namespace {

void lower_lookup(Lowering& lowering, const Node& node) {
  const BufferView table = lowering.plain(node.inputs[0]);
  const BufferView indices = lowering.plain(node.inputs[1]);
  const BufferView rows = lowering.define_plain(node.outputs[0]);
  const Split split = split_leading(lowering.plan, rows, 1);
  const auto run = [check = IndexCheck(lowering.graph, node), width = table.size(1),
                    per_row = indices.elements() / split.extent](const Slice& slice) {
    const int64_t count = slice.rows * per_row;
    check(slice.ints(1), count);
    for (int64_t place = 0; place < count; ++place) {
      std::memcpy(slice.floats(2) + place * width, slice.floats(0) + slice.ints(1)[place] * width,
                  width * float_bytes);
    }
  };
  lowering.add(node, {.split = split,
                      .operands = {reads_whole(table), reads(indices), writes(rows)},
                      .make_kernel = always(run),
                      .picked_bytes = rows.bytes()});
}

// This is split by the table's rows, and each slice scans all indices. So no thread needs its own
// copy of a table that may be most of the model, and the update runs while the rows are in cache.
void lower_lookup_backward(Lowering& lowering, const Node& node) {
  const BufferView g = lowering.plain(node.inputs[0]);
  const BufferView indices = lowering.plain(node.inputs[1]);
  const BufferView table = lowering.define_plain(node.outputs[0]);
  const Split split = split_leading(lowering.plan, table, 1, static_cast<double>(g.elements()));
  const auto run = [frozen = attr::Lookup(node).frozen_row(), width = table.size(1),
                    count = static_cast<size_t>(indices.elements()),
                    per_row = table.size(0) / split.extent](const Slice& slice) {
    const TableRows rows{slice.first * per_row, slice.rows * per_row, width, frozen};
    fill(slice.floats(2), rows.count * width, 0);
    add_indexed_rows(rows, {slice.ints(1), count}, slice.floats(0), slice.floats(2));
  };
  lowering.add(node, {.split = split,
                      .operands = {reads_whole(g), reads_whole(indices), writes(table)},
                      .make_kernel = always(run)});
}

/// If a `gather`'s index is only an expansion along the axes after `dim`, as the edges of a graph
/// are along its features, what was expanded. Each of those indices then moves a whole row.
std::optional<Value> index_of_rows(const Graph& graph, const Node& node) {
  const Node& expansion = graph.producer(node.inputs[1]);
  Shape rows = graph.type(node.inputs[1]).shape;
  if (!expansion.is(OpId::expand) || rows.size() == 1) return std::nullopt;
  std::fill(rows.begin() + resolve_axis(attr::Gather(node).dim(), rows) + 1, rows.end(), Dim(1));
  if (sizes_of(graph.type(expansion.inputs[0]).shape) != sizes_of(rows)) return std::nullopt;
  return expansion.inputs[0];
}

/// The operands of a `gather` or its gradient, and how work on whole outer rows is split.
struct Gathering {
  BufferView input;
  BufferView output;
  BufferView indices;
  Picks whole;
  Split split;
  IndexCheck check;

  Gathering(Lowering& lowering, const Node& node) : check(lowering.graph, node) {
    const bool is_forward = node.is(OpId::gather);
    const std::optional<Value> of_rows = index_of_rows(lowering.graph, node);
    input = of_rows ? lowering.plain(node.inputs[0]) : lowering.as_it_is(node.inputs[0]);
    output = lowering.define(node.outputs[0], is_forward ? input.layout : input.inherited_layout());
    const BufferView& source = is_forward ? input : output;
    const BufferView& picked = is_forward ? output : input;
    const Value index = of_rows.value_or(node.inputs[1]);
    const bool by_row = lowering.graph.type(index).rank() > 1;
    indices = by_row ? lowering.tensor(index, source.layout) : lowering.plain(index);
    const int64_t axis = resolve_axis(attr::Gather(node).dim(), source.shape);
    const AxisView view = source.around(axis);
    whole = {view.outer, view.length, picked.size(axis), view.inner, by_row, by_row && !of_rows};
    const auto work = static_cast<double>(picked.elements());
    split = lowering.plan.split_by(view.leading, work);
    if (!lowering.plan.shares_evenly(split.extent))
      split = lowering.plan.split_by(view.outer, work);
  }

  /// Calls `kernel(picks, slice)`.
  template <class Run>
  Task by_outer_rows(Run kernel) const {
    const auto run = [kernel, all = whole, check = check,
                      per_row = whole.outer / split.extent](const Slice& slice) {
      Picks picks = all;
      picks.outer = per_row * slice.rows;
      check(slice.ints(1), picks.indices());
      kernel(picks, slice);
    };
    return {.split = split,
            .operands = {reads(input), whole.by_row ? reads(indices) : reads_whole(indices),
                         writes(output)},
            .make_kernel = always(run)};
  }

  /// For few outer rows, such as one large graph, threads share the places of the output's axis,
  /// which has `length` of them. Calls `kernel(row, first, count, output, slice)` for a slice's
  /// places in each row.
  template <class Run>
  Task by_places(const PlanBuilder& plan, int64_t length, const Run& kernel) const {
    const Split finer = plan.split_by(whole.outer * length,
                                      static_cast<double>(whole.outer * whole.picks * whole.inner));
    const auto run = [kernel, length, inner = whole.inner,
                      per_row = whole.outer * length / finer.extent](const Slice& slice) {
      const int64_t start = slice.first * per_row;
      const int64_t end = start + slice.rows * per_row;
      for (int64_t place = start, count = 0; place < end; place += count) {
        count = std::min(end - place, length - place % length);
        kernel(place / length, place % length, count, slice.floats(2) + (place - start) * inner,
               slice);
      }
    };
    return {.split = finer,
            .operands = {reads_whole(input), reads_whole(indices), writes(output)},
            .make_kernel = always(run)};
  }

  bool has_enough_rows(const PlanBuilder& plan) const { return plan.shares_evenly(whole.outer); }
};

void lower_gather(Lowering& lowering, const Node& node) {
  const Gathering gathering(lowering, node);
  if (gathering.has_enough_rows(lowering.plan)) {
    return lowering.add(node, gathering.by_outer_rows([](const Picks& picks, const Slice& slice) {
      gather(picks, slice.floats(0), slice.ints(1), slice.floats(2));
    }));
  }
  const auto run = [all = gathering.whole, check = gathering.check](
                       int64_t row, int64_t first, int64_t count, float* y, const Slice& slice) {
    const Picks picks{1, all.length, count, all.inner, all.by_row, all.by_element};
    const int32_t* indices =
        slice.ints(1) + ((all.by_row ? row * all.picks : 0) + first) * all.indices_per_pick();
    check(indices, picks.indices());
    gather(picks, slice.floats(0) + row * all.length * all.inner, indices, y);
  };
  lowering.add(node, gathering.by_places(lowering.plan, gathering.whole.picks, run));
}

// Each sum is made by one thread in the order of the indices, however the work is split.
void lower_gather_backward(Lowering& lowering, const Node& node) {
  constexpr int64_t least_shared_width = 8;
  const Gathering gathering(lowering, node);
  const Picks all = gathering.whole;
  if (gathering.has_enough_rows(lowering.plan) || all.by_element ||
      all.inner < least_shared_width) {
    return lowering.add(node, gathering.by_outer_rows([](const Picks& picks, const Slice& slice) {
      fill(slice.floats(2), picks.outer * picks.length * picks.inner, 0);
      scatter_add(picks, slice.floats(0), slice.ints(1), slice.floats(2));
    }));
  }
  const auto run = [all, check = gathering.check](int64_t row, int64_t first, int64_t count,
                                                  float* totals, const Slice& slice) {
    const std::span<const int32_t> indices(slice.ints(1) + (all.by_row ? row * all.picks : 0),
                                           all.picks);
    if (first == 0) check(indices.data(), all.picks);
    fill(totals, count * all.inner, 0);
    add_indexed_rows({first, count, all.inner, -1}, indices,
                     slice.floats(0) + row * all.picks * all.inner, totals);
  };
  Task task = gathering.by_places(lowering.plan, all.length, run);
  // Each slice scans all indices, so their number must not grow with the graph.
  task.min_rows = std::max<int64_t>(task.split.extent / lowering.plan.threads() / 4, 1);
  lowering.add(node, std::move(task));
}

void lower_argsort(Lowering& lowering, const Node& node) {
  const attr::Argsort order(node);
  Layout layout = lowering.as_it_is(node.inputs[0]).layout;
  std::erase(layout, order.dim());
  layout.push_back(order.dim());
  const BufferView x = lowering.tensor(node.inputs[0], layout);
  const BufferView places = lowering.define(node.outputs[0], layout);
  const Ordering ordering{x.row_width(), places.row_width(), x.dtype, order.descending()};
  const Split split = split_leading(lowering.plan, x, 1, flops(lowering.graph, node));
  const auto run = [ordering,
                    per_row = x.elements() / ordering.length / split.extent](const Slice& slice) {
    argsort_rows(ordering, slice.rows * per_row, slice.ints(0), slice.ints(1), slice.scratch);
  };
  lowering.add(node, {.split = split,
                      .operands = {reads(x), writes(places)},
                      .make_kernel = always(run, ordering.scratch_bytes())});
}

}  // namespace

Rules index_rules() {
  return {{OpId::lookup, lower_lookup},
          {OpId::lookup_backward, lower_lookup_backward},
          {OpId::gather, lower_gather},
          {OpId::gather_backward, lower_gather_backward},
          {OpId::argsort, lower_argsort}};
}

}  // namespace dagweft::onednn
