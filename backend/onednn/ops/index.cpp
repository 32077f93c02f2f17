#include <cstring>

#include <dagweft/backend/onednn/kernels/copies.hpp>
#include <dagweft/backend/onednn/lowering/rules.hpp>
#include <dagweft/backend/onednn/ops/index_check.hpp>
#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/ops/rules.hpp>

// Ops that read or write by index: embedding lookup, gather, and their gradients.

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

/// The shapes of a `gather` from `source` to `result`, and how it is split.
struct Gathering {
  Picks whole;
  Split split;
  TaskOperand indices;

  Gathering(Lowering& lowering, const Node& node, const BufferView& source,
            const BufferView& result) {
    const int64_t axis = resolve_axis(attr::Gather(node).dim(), source.shape);
    const AxisView view = source.around(axis);
    const Value index = node.inputs[1];
    whole = {view.outer, view.length, result.size(axis), view.inner,
             lowering.graph.type(index).rank() == 1};
    split = lowering.plan.split_by(view.leading, static_cast<double>(result.elements()));
    indices = whole.shared ? reads_whole(lowering.plain(index))
                           : reads(lowering.tensor(index, source.layout));
  }

  Picks of(const Slice& slice) const {
    Picks picks = whole;
    picks.outer = whole.outer / split.extent * slice.rows;
    return picks;
  }
};

void lower_gather(Lowering& lowering, const Node& node) {
  const BufferView x = lowering.as_it_is(node.inputs[0]);
  const BufferView y = lowering.define(node.outputs[0], x.layout);
  const Gathering gathering(lowering, node, x, y);
  const auto run = [gathering, check = IndexCheck(lowering.graph, node)](const Slice& slice) {
    const Picks picks = gathering.of(slice);
    check(slice.ints(1), picks.shared ? picks.picks : picks.outer * picks.picks * picks.inner);
    gather(picks, slice.floats(0), slice.ints(1), slice.floats(2));
  };
  lowering.add(node, {.split = gathering.split,
                      .operands = {reads(x), gathering.indices, writes(y)},
                      .make_kernel = always(run)});
}

void lower_gather_backward(Lowering& lowering, const Node& node) {
  const BufferView g = lowering.as_it_is(node.inputs[0]);
  const BufferView result = lowering.define(node.outputs[0], g.inherited_layout());
  const Gathering gathering(lowering, node, result, g);
  const auto run = [gathering,
                    row_bytes = result.bytes() / gathering.split.extent](const Slice& slice) {
    std::memset(slice.operands[2], 0, slice.rows * row_bytes);
    scatter_add(gathering.of(slice), slice.floats(0), slice.ints(1), slice.floats(2));
  };
  lowering.add(node, {.split = gathering.split,
                      .operands = {reads(g), gathering.indices, writes(result)},
                      .make_kernel = always(run)});
}

}  // namespace

Rules index_rules() {
  return {{OpId::lookup, lower_lookup},
          {OpId::lookup_backward, lower_lookup_backward},
          {OpId::gather, lower_gather},
          {OpId::gather_backward, lower_gather_backward}};
}

}  // namespace dagweft::onednn
