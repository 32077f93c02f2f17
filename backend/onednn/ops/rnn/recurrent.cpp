#include <algorithm>

#include <dagweft/backend/onednn/kernels/cells.hpp>
#include <dagweft/backend/onednn/kernels/copies.hpp>
#include <dagweft/backend/onednn/lowering/rules.hpp>
#include <dagweft/backend/onednn/lowering/sharing.hpp>
#include <dagweft/backend/onednn/ops/matmul/products.hpp>
#include <dagweft/backend/onednn/primitives/gemm.hpp>
#include <dagweft/backend/onednn/primitives/scratch.hpp>
#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/op.hpp>
#include <dagweft/support/cores.hpp>

// Samples are independent in a recurrence, so each thread runs all time steps of its slice without
// a barrier. A step is one matmul and one fused cell. Where there are too few samples, each thread
// takes some hidden units instead. Its part of the weights then stays in its cache, and each time
// step is a turn of the task.

namespace dagweft::onednn {
namespace {

struct Recurrence {
  Cell cell;
  bool is_gru;
  bool is_lstm;
  bool reverse;
  bool has_lengths;
  int64_t samples;
  int64_t times;
  int64_t width;
  int64_t gates;  ///< All of them together.
  int64_t traced;
  Split split;
  std::vector<Range> bands;  ///< The hidden units of each thread, or one band of them all.
  int64_t band_floats = 0;   ///< From one band's matrix to the next.
  size_t lengths_operand = 0;
  bool packed = false;       ///< The weights, in oneDNN's layout.
  bool skips_first = false;  ///< The initial state is zeros, or in backward needs no gradient.

  Recurrence(const Lowering& lowering, const Node& node, attr::Cell kind, const BufferView& weight,
             const BufferView& trace)
      : cell(find_cell(kind)),
        is_gru(kind == attr::Cell::gru),
        is_lstm(kind == attr::Cell::lstm),
        reverse(attr::Rnn(node).reverse()),
        has_lengths(lowering.graph.type(node.inputs.back()).dtype == DType::int32),
        samples(trace.size(0)),
        times(trace.size(1)),
        width(weight.size(1)),
        gates(weight.size(0)),
        traced(trace.size(2)),
        split(lowering.plan.split_by(trace.shape[0], flops(lowering.graph, node))) {
    const PlanBuilder& plan = lowering.plan;
    const bool leaves_idle = 2 * split.extent <= plan.threads();
    const bool repays_barriers =
        weight.bytes() > core_cache_bytes() / 2 || plan.splits_small_work();
    bands = divide(width, widest_vector, leaves_idle && repays_barriers ? plan.threads() : 1);
    if (is_by_units()) split = {Split::Kind::rows, std::ssize(bands)};
  }

  bool is_by_units() const { return bands.size() > 1; }

  /// Those that one call takes, out of `count`.
  Range turns_of(const Slice& slice, int64_t count) const {
    return is_by_units() ? Range{slice.turn, 1} : Range{0, count};
  }

  /// The first operand is the weights.
  float* weights(const Slice& slice) const { return slice.floats(0) + slice.first * band_floats; }

  int64_t time_of(int64_t turn) const { return reverse ? times - 1 - turn : turn; }
  EndedRows ended(const Slice& slice, int64_t turn) const {
    if (!has_lengths) return {};
    return {slice.ints(lengths_operand), time_of(turn)};
  }

  /// Those units of a [batch, time, length] operand, at the time of that turn of the forward pass.
  RowsAt at(const Slice& slice, size_t operand, int64_t length, int64_t turn, Range units) const {
    return {slice.floats(operand) + time_of(turn) * length + units.first, times * length, width};
  }
};

void copy_rows(RowsAt source, int64_t rows, int64_t length, RowsAt target) {
  copy_stretches({rows, length, source.stride, target.stride}, source.first, target.first);
}

/// A sample that has ended keeps its state.
void repeat_ended_states(const ForwardStep& step) {
  for (int64_t row = 0; row < step.rows; ++row) {
    if (!step.ended.contains(row)) continue;
    std::copy_n(step.hidden[row], step.units, step.previous[row]);
    std::copy_n(step.hidden[row], step.units, step.output[row]);
  }
}

/// Its state's gradient likewise passes the step by, and none reaches the gates. The product then
/// adds to `hidden`, so that is cleared for the other samples, unless their cell has set it.
void pass_ended_gradients(const Recurrence& r, const BackwardStep& step) {
  for (int64_t row = 0; row < step.rows; ++row) {
    if (!step.ended.contains(row)) {
      if (!r.is_gru) std::fill_n(step.hidden[row], step.units, 0.F);
      continue;
    }
    for (int64_t unit = 0; unit < step.units; ++unit)
      step.hidden[row][unit] += step.upstream[row][unit];
    for (int64_t gate = 0; gate < r.gates; gate += r.width) {
      std::fill_n(step.projected[row] + gate, step.units, 0.F);
      std::fill_n(step.recurrent[row] + gate, step.units, 0.F);
    }
  }
}

Gemm forward_product(const Recurrence& r, int64_t rows, Range units) {
  return {.m = rows, .k = r.width, .n = r.gates / r.width * units.count, .packed = r.packed};
}

Gemm backward_product(const Recurrence& r, int64_t rows, Range units) {
  return {.m = rows,
          .k = r.gates,
          .n = units.count,
          .a = {.leading = r.times * r.gates},
          .c = {.leading = r.width},
          .accumulate = r.is_gru || r.has_lengths,
          .packed = r.packed};
}

Kernel forward_kernel(const Recurrence& r, int64_t rows, Range units, int threads) {
  enum : size_t { weight, projected, initial, output, previous, trace, extra, last_cell };
  const Gemm gemm = forward_product(r, rows, units);
  const Primitive product = make_gemm(gemm, threads);
  Scratch scratch;
  const auto run = [=, state = scratch.reserve(rows * r.width),
                    recurrent = scratch.reserve(rows * gemm.n),
                    workspace = scratch.reserve_for({product})](const Slice& slice) {
    const RowsAt hidden{state.in(slice), r.width};
    ForwardStep step{.rows = rows,
                     .units = units.count,
                     .recurrent = {recurrent.in(slice), gemm.n, units.count},
                     .hidden = {hidden.first + units.first, r.width}};
    if (r.is_gru) step.extra = {slice.floats(extra) + units.first, 0};
    if (r.is_lstm) step.extra = {slice.floats(last_cell) + units.first, r.width};
    const Range turns = r.turns_of(slice, r.times);
    if (turns.first > 0) {
      copy_rows(r.at(slice, output, r.width, turns.first - 1, {}), rows, r.width, hidden);
    } else {
      std::copy_n(slice.floats(initial), rows * r.width, hidden.first);
      if (r.is_lstm)
        copy_rows({slice.floats(extra) + units.first, r.width}, rows, units.count, step.extra);
    }
    for (int64_t turn = turns.first; turn < turns.end(); ++turn) {
      if (turn == 0 && r.skips_first) {
        std::fill_n(step.recurrent.first, rows * gemm.n, 0.F);
      } else {
        product(slice.thread, workspace.in(slice),
                {hidden.first, r.weights(slice), step.recurrent.first});
      }
      step.projected = r.at(slice, projected, r.gates, turn, units);
      step.output = r.at(slice, output, r.width, turn, units);
      step.previous = r.at(slice, previous, r.width, turn, units);
      step.trace = r.at(slice, trace, r.traced, turn, units);
      step.ended = r.ended(slice, turn);
      r.cell.forward(step);
      if (r.has_lengths) repeat_ended_states(step);
    }
  };
  return {run, scratch.bytes(), product.implementation};
}

Kernel backward_kernel(const Recurrence& r, int64_t rows, Range units, int threads) {
  enum : size_t {
    weight,
    upstream,
    last_cell,
    previous,
    trace,
    projected,
    hidden,
    cell,
    recurrent
  };
  const Primitive product = make_gemm(backward_product(r, rows, units), threads);
  const auto run = [=](const Slice& slice) {
    BackwardStep step{.rows = rows,
                      .units = units.count,
                      .hidden = {slice.floats(hidden) + units.first, r.width},
                      .cell = {slice.floats(cell) + units.first, r.width}};
    const size_t gates = r.is_gru ? recurrent : projected;
    // The product reads the gradients of all units' gates, so it opens the turn after their cell's.
    const Range turns = r.turns_of(slice, r.times + 1);
    for (int64_t done = turns.first; done < turns.end(); ++done) {
      const int64_t turn = r.times - 1 - done;
      if (done == 0) {
        for (int64_t row = 0; row < rows; ++row) std::fill_n(step.hidden[row], units.count, 0.F);
        copy_rows({slice.floats(last_cell) + units.first, r.width}, rows, units.count, step.cell);
      } else if (turn >= 0 || !r.skips_first) {
        product(
            slice.thread, slice.scratch,
            {r.at(slice, gates, r.gates, turn + 1, {}).first, r.weights(slice), step.hidden.first});
      }
      if (turn < 0) break;
      step.upstream = r.at(slice, upstream, r.width, turn, units);
      step.previous = r.at(slice, previous, r.width, turn, units);
      step.trace = r.at(slice, trace, r.traced, turn, units);
      step.projected = r.at(slice, projected, r.gates, turn, units);
      step.recurrent = r.at(slice, gates, r.gates, turn, units);
      step.ended = r.ended(slice, turn);
      r.cell.backward(step);
      if (r.has_lengths) pass_ended_gradients(r, step);
    }
  };
  return {run, product.scratch_bytes, product.implementation};
}

/// Gives each slice, which is one band, the kernel of that band. No two threads call that kernel at
/// once, so it is made for one caller.
Kernel kernel_by_bands(const Recurrence& r, const std::function<Kernel(Range units)>& make) {
  std::vector<Kernel> kernels;
  int64_t scratch_bytes = 0;
  for (const Range units : r.bands)
    scratch_bytes = std::max(scratch_bytes, kernels.emplace_back(make(units)).scratch_bytes);
  const auto run = [=](Slice slice) {
    slice.thread = 0;
    kernels[slice.first].run(slice);
  };
  return {run, scratch_bytes, "bands+" + kernels[0].implementation};
}

/// In either direction the weights are runs of one element for each hidden unit. This copies a
/// band's part of each run into a matrix of its own.
Kernel band_packing_kernel(const Recurrence& r, const Gemm& gemm, Range units) {
  const Stretches runs{r.gates, units.count, r.width, units.count};
  if (!r.packed) {
    return {[=](const Slice& slice) {
      copy_stretches(runs, slice.floats(0) + units.first, slice.floats(1));
    }};
  }
  const Primitive packing = make_packing(gemm, 1);
  Scratch scratch;
  const auto run = [=, plain = scratch.reserve(gemm.k * gemm.n),
                    workspace = scratch.reserve_for({packing})](const Slice& slice) {
    copy_stretches(runs, slice.floats(0) + units.first, plain.in(slice));
    packing(slice.thread, workspace.in(slice), {plain.in(slice), slice.operands[1]});
  };
  return {run, scratch.bytes(), packing.implementation};
}

using DescribeProduct = Gemm (*)(const Recurrence& r, int64_t rows, Range units);

/// The weights with a row for each band. Marks the recurrence if they are packed.
TaskOperand add_band_matrices(PlanBuilder& plan, Recurrence& r, const BufferView& weight,
                              DescribeProduct describe) {
  int64_t row_bytes = 0;
  bool all_pack = true;
  for (const Range units : r.bands) {
    const Gemm gemm = describe(r, r.samples, units);
    const int64_t bytes = packed_bytes(gemm);
    all_pack &= bytes > 0;
    row_bytes = std::max({row_bytes, bytes, gemm.k * gemm.n * float_bytes});
  }
  r.packed = all_pack;
  r.band_floats = round_up(row_bytes, cache_line_bytes) / float_bytes;
  const BufferId matrices =
      plan.add_buffer({.bytes = r.band_floats * float_bytes * r.split.extent});
  const auto make = [=](int64_t) {
    return kernel_by_bands(r, [&](Range units) {
      return band_packing_kernel(r, describe(r, r.samples, units), units);
    });
  };
  plan.add({.name = "pack",
            .split = r.split,
            .operands = {reads_whole(weight), {matrices, Access::sliced, true}},
            .make_kernel = make});
  return {matrices};
}

/// The first of the operands is the weights.
void add_recurrence(Lowering& lowering, const Node& node, Recurrence r, const BufferView& weight,
                    std::vector<TaskOperand> operands,
                    Kernel (*kernel)(const Recurrence&, int64_t, Range, int)) {
  const int threads = lowering.plan.threads();
  r.lengths_operand = operands.size();
  if (r.has_lengths) operands.push_back(reads(lowering.plain(node.inputs.back())));
  Task task{.split = r.split, .operands = std::move(operands)};
  if (r.is_by_units()) {
    for (TaskOperand& operand : task.operands) operand.access = Access::whole;
    task.turns = r.times + node.is(OpId::recurrence_backward);
    task.make_kernel = [=](int64_t) {
      return kernel_by_bands(r, [&](Range units) { return kernel(r, r.samples, units, 1); });
    };
  } else {
    const int64_t per_row = r.samples / r.split.extent;
    task.make_kernel = [=](int64_t rows) { return kernel(r, rows * per_row, r.bands[0], threads); };
    task.min_rows = rows_worth_reading(lowering.plan, weight, per_row);
  }
  lowering.add(node, std::move(task));
}

/// Marks the recurrence if they are packed.
TaskOperand add_forward_weights(PlanBuilder& plan, Recurrence& r, const BufferView& weight) {
  if (r.is_by_units()) return add_band_matrices(plan, r, weight, forward_product);
  Gemm product = forward_product(r, r.samples, r.bands[0]);
  const TaskOperand matrix = reused_matrix(plan, weight, product);
  r.packed = product.packed;
  return matrix;
}

attr::Cell cell_of(const Node& node) {
  if (node.is(OpId::lstm)) return attr::Cell::lstm;
  if (node.is(OpId::gru)) return attr::Cell::gru;
  const bool is_relu = attr::Rnn(node).nonlinearity() == attr::Nonlinearity::relu;
  return is_relu ? attr::Cell::relu : attr::Cell::tanh;
}

void lower_recurrence(Lowering& lowering, const Node& node) {
  const BufferView weight = lowering.tensor(node.inputs[1], {1, 0});
  const BufferView trace = lowering.define_plain(node.outputs.back());
  Recurrence r(lowering, node, cell_of(node), weight, trace);
  const Node& initial = lowering.graph.producer(node.inputs[2]);
  r.skips_first = initial.is(OpId::full) && attr::Full(initial).value() == 0;
  std::vector<TaskOperand> operands = {add_forward_weights(lowering.plan, r, weight),
                                       reads(lowering.plain(node.inputs[0])),
                                       reads(lowering.plain(node.inputs[2])),
                                       writes(lowering.define_plain(node.outputs[0])),
                                       writes(lowering.define_plain(node.outputs.end()[-2])),
                                       writes(trace)};
  if (r.is_gru) operands.push_back(reads_whole(lowering.plain(node.inputs[3])));
  if (r.is_lstm) {
    operands.push_back(reads(lowering.plain(node.inputs[3])));
    operands.push_back(writes(lowering.define_plain(node.outputs[1])));
  }
  add_recurrence(lowering, node, r, weight, std::move(operands), forward_kernel);
}

void lower_recurrence_backward(Lowering& lowering, const Node& node) {
  const BufferView weight = lowering.plain(node.inputs[2]);
  const BufferView trace = lowering.plain(node.inputs[4]);
  const BufferView projected = lowering.define_plain(node.outputs[0]);
  Recurrence r(lowering, node, attr::RecurrenceBackward(node).cell(), weight, trace);
  r.skips_first =
      lowering.uses.readers(node.outputs[2]).empty() && !lowering.uses.escapes(node.outputs[2]);
  const TaskOperand matrix = r.is_by_units()
                                 ? add_band_matrices(lowering.plan, r, weight, backward_product)
                                 : reads_whole(weight);
  std::vector<TaskOperand> operands = {matrix,
                                       reads(lowering.plain(node.inputs[0])),
                                       reads(lowering.plain(node.inputs[1])),
                                       reads(lowering.plain(node.inputs[3])),
                                       reads(trace),
                                       writes(projected),
                                       writes(lowering.define_plain(node.outputs[2])),
                                       writes(lowering.define_plain(node.outputs[3]))};
  if (r.is_gru) {
    operands.push_back(writes(lowering.define_plain(node.outputs[1])));
  } else {
    lowering.define_view(node.outputs[1], projected.buffer, projected.layout);
  }
  add_recurrence(lowering, node, r, weight, std::move(operands), backward_kernel);
}

}  // namespace

Rules recurrent_rules() {
  return {{OpId::rnn, lower_recurrence},
          {OpId::gru, lower_recurrence},
          {OpId::lstm, lower_recurrence},
          {OpId::recurrence_backward, lower_recurrence_backward}};
}

}  // namespace dagweft::onednn
