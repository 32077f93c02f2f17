#include <algorithm>

#include <dagweft/backend/onednn/gemm.hpp>
#include <dagweft/backend/onednn/kernels/cells.hpp>
#include <dagweft/backend/onednn/lower/products.hpp>
#include <dagweft/backend/onednn/lower/rules.hpp>
#include <dagweft/backend/onednn/lower/sharing.hpp>
#include <dagweft/backend/onednn/scratch.hpp>
#include <dagweft/backend/onednn/threads.hpp>
#include <dagweft/ir/op.hpp>

// Samples do not meet in a recurrence, so each thread takes its slice through all times alone: a
// matmul and a fused cell a step, and no barrier.

namespace dagweft::onednn {
namespace {

/// With too few samples, oneDNN shares out each step's product, so that a weight which is too large
/// for one core's cache stays in those of all.
Split split_recurrence(const PlanBuilder& plan, const Tensor& weight, const Dim& samples,
                       double work) {
  const Split split = plan.split_by(samples, work);
  const bool leaves_idle = 2 * split.extent <= plan.threads();
  return leaves_idle && weight.bytes() > core_cache_bytes() / 2 ? Split{Split::Kind::library}
                                                                : split;
}

struct Recurrence {
  Cell cell;
  bool is_gru;
  bool is_lstm;
  bool reverse;
  int64_t times;
  int64_t width;
  int64_t gates;  ///< All of them together.
  int64_t traced;
  Split split;
  int64_t samples_per_row;
  bool packed = false;       ///< The forward pass's weights.
  bool skips_first = false;  ///< The initial state is zeros, or in backward needs no gradient.

  Recurrence(const Lowering& lowering, const Node& node, std::string_view kind,
             const Tensor& weight, const Tensor& trace)
      : cell(find_cell(kind)),
        is_gru(kind == "gru"),
        is_lstm(kind == "lstm"),
        reverse(node["reverse"].boolean()),
        times(trace.size(1)),
        width(weight.size(1)),
        gates(weight.size(0)),
        traced(trace.size(2)),
        split(split_recurrence(lowering.plan, weight, trace.shape[0], flops(lowering.graph, node))),
        samples_per_row(trace.size(0) / split.extent) {}

  /// The rows of a [batch, time, length] operand at the time of that turn of the forward pass.
  RowsAt at(const Slice& slice, size_t operand, int64_t length, int64_t turn) const {
    return {slice.floats(operand) + (reverse ? times - 1 - turn : turn) * length, times * length};
  }
};

Kernel forward_kernel(const Recurrence& r, int64_t rows, int threads) {
  enum : size_t { projected, weight, initial, output, previous, trace, extra, last_cell };
  const Primitive product =
      make_gemm({.m = rows, .k = r.width, .n = r.gates, .packed = r.packed}, threads);
  Scratch scratch;
  const auto run = [=, hidden = scratch.reserve(rows * r.width),
                    recurrent = scratch.reserve(rows * r.gates),
                    workspace = scratch.reserve_for({product})](const Slice& slice) {
    ForwardStep step{.rows = rows,
                     .width = r.width,
                     .recurrent = {recurrent.in(slice), r.gates},
                     .hidden = {hidden.in(slice), r.width}};
    std::copy_n(slice.floats(initial), rows * r.width, step.hidden.first);
    if (r.is_gru) step.extra = {slice.floats(extra), 0};
    if (r.is_lstm) {
      step.extra = {slice.floats(last_cell), r.width};
      std::copy_n(slice.floats(extra), rows * r.width, step.extra.first);
    }
    for (int64_t turn = 0; turn < r.times; ++turn) {
      if (turn == 0 && r.skips_first) {
        std::fill_n(step.recurrent.first, rows * r.gates, 0.F);
      } else {
        product(slice.thread, workspace.in(slice),
                {step.hidden.first, slice.floats(weight), step.recurrent.first});
      }
      step.projected = r.at(slice, projected, r.gates, turn);
      step.output = r.at(slice, output, r.width, turn);
      step.previous = r.at(slice, previous, r.width, turn);
      step.trace = r.at(slice, trace, r.traced, turn);
      r.cell.forward(step);
    }
  };
  return {run, scratch.bytes(), product.implementation};
}

Kernel backward_kernel(const Recurrence& r, int64_t rows, int threads) {
  enum : size_t {
    upstream,
    last_cell,
    weight,
    previous,
    trace,
    projected,
    hidden,
    cell,
    recurrent
  };
  const Primitive product = make_gemm({.m = rows,
                                       .k = r.gates,
                                       .n = r.width,
                                       .a = {.leading = r.times * r.gates},
                                       .accumulate = r.is_gru},
                                      threads);
  const auto run = [=](const Slice& slice) {
    BackwardStep step{.rows = rows,
                      .width = r.width,
                      .hidden = {slice.floats(hidden), r.width},
                      .cell = {slice.floats(cell), r.width}};
    std::fill_n(step.hidden.first, rows * r.width, 0.F);
    std::copy_n(slice.floats(last_cell), rows * r.width, step.cell.first);
    for (int64_t turn = r.times; turn-- > 0;) {
      step.upstream = r.at(slice, upstream, r.width, turn);
      step.previous = r.at(slice, previous, r.width, turn);
      step.trace = r.at(slice, trace, r.traced, turn);
      step.projected = r.at(slice, projected, r.gates, turn);
      step.recurrent = r.at(slice, r.is_gru ? recurrent : projected, r.gates, turn);
      r.cell.backward(step);
      if (turn == 0 && r.skips_first) break;
      product(slice.thread, slice.scratch,
              {step.recurrent.first, slice.floats(weight), step.hidden.first});
    }
  };
  return {run, product.scratch_bytes, product.implementation};
}

void add_recurrence(Lowering& lowering, const Node& node, const Recurrence& r, const Tensor& weight,
                    std::vector<Operand> operands,
                    Kernel (*kernel)(const Recurrence&, int64_t, int)) {
  lowering.add(node, {.split = r.split,
                      .operands = std::move(operands),
                      .make_kernel =
                          [=, threads = lowering.plan.threads()](int64_t rows) {
                            return kernel(r, rows * r.samples_per_row, threads);
                          },
                      .min_rows = rows_worth_reading(lowering.plan, weight, r.samples_per_row)});
}

void lower_recurrence(Lowering& lowering, const Node& node) {
  const Tensor weight = lowering.tensor(node.inputs[1], {1, 0});
  const Tensor trace = lowering.define_plain(node.outputs.back());
  Recurrence r(lowering, node,
               node.is("rnn") ? std::string_view(node["nonlinearity"].text()) : node.op->name,
               weight, trace);
  Gemm product{.m = trace.size(0), .k = r.width, .n = r.gates};
  const Operand matrix = reused_matrix(lowering.plan, weight, product);
  const Node& initial = lowering.graph.producer(node.inputs[2]);
  r.packed = product.packed;
  r.skips_first = initial.is("full") && initial["value"].number() == 0;
  std::vector<Operand> operands = {reads(lowering.plain(node.inputs[0])),
                                   matrix,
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
  const Tensor weight = lowering.plain(node.inputs[2]);
  const Tensor trace = lowering.plain(node.inputs[4]);
  const Tensor projected = lowering.define_plain(node.outputs[0]);
  Recurrence r(lowering, node, node["cell"].text(), weight, trace);
  r.skips_first =
      lowering.uses.readers(node.outputs[2]).empty() && !lowering.uses.escapes(node.outputs[2]);
  std::vector<Operand> operands = {reads(lowering.plain(node.inputs[0])),
                                   reads(lowering.plain(node.inputs[1])),
                                   reads_whole(weight),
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
  return {{"rnn", lower_recurrence},
          {"gru", lower_recurrence},
          {"lstm", lower_recurrence},
          {"recurrence_backward", lower_recurrence_backward}};
}

}  // namespace dagweft::onednn
