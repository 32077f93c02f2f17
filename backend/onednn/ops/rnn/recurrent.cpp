#include <dagweft/backend/onednn/lowering/rules.hpp>
#include <dagweft/backend/onednn/ops/rnn/recurrence.hpp>
#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/op.hpp>
#include <dagweft/support/cores.hpp>

namespace dagweft::onednn {
namespace {

attr::Cell cell_of(const Node& node) {
  if (node.is(OpId::recurrence_backward)) return attr::RecurrenceBackward(node).cell();
  if (node.is(OpId::lstm)) return attr::Cell::lstm;
  if (node.is(OpId::gru)) return attr::Cell::gru;
  const bool is_relu = attr::Rnn(node).nonlinearity() == attr::Nonlinearity::relu;
  return is_relu ? attr::Cell::relu : attr::Cell::tanh;
}

/// The threads that share the hidden units of each sample.
int64_t unit_sharers(const PlanBuilder& plan, const Split& by_samples, const BufferView& weight) {
  const int64_t most_bands = plan.splits_small_work()
                                 ? plan.threads()
                                 : std::min(weight.size(0), weight.size(1)) / widest_vector;
  const bool leaves_idle = 2 * by_samples.extent <= std::min<int64_t>(plan.threads(), most_bands);
  const bool repays_barriers = weight.bytes() > core_cache_bytes() / 2 || plan.splits_small_work();
  return leaves_idle && repays_barriers ? plan.threads() : 1;
}

/// `weight` is [results, operands] as the forward pass sees it, laid out by operands.
StepWeights step_weights(const PlanBuilder& plan, const Recurrence& r, const BufferView& weight,
                         int64_t gates, int64_t sharers) {
  const int64_t units = r.forward ? weight.size(0) / gates : weight.size(1);
  return {.factor = factor_of(plan.precision_for(r.width)),
          .depth = weight.size(r.forward ? 1 : 0),
          .units = units,
          .columns_per_unit = r.forward ? gates : 1,
          .transposed = !r.forward,
          .bands = divide(units, widest_vector, sharers)};
}

std::optional<Value> projection_of(const Graph& graph, const Node& node) {
  const size_t place = node.is(OpId::recurrence_backward) ? 5 : 4;
  if (node.inputs.size() <= place || graph.type(node.inputs[place]).dtype != DType::float32)
    return std::nullopt;
  return node.inputs[place];
}

/// `operands` follow the weights. For `skips_first`, see `Recurrence`.
void add_recurrence(Lowering& lowering, const Node& node, const BufferView& weight,
                    const BufferView& trace, bool skips_first, std::vector<TaskOperand> operands) {
  PlanBuilder& plan = lowering.plan;
  const std::optional<Value> projection = projection_of(lowering.graph, node);
  const int64_t width =
      projection ? lowering.graph.type(*projection).shape[1].size : weight.size(1);
  const Split by_samples = plan.split_by(trace.shape[0], flops(lowering.graph, node));
  const int64_t sharers = unit_sharers(plan, by_samples, weight);
  Recurrence r{.cell = cell_of(node),
               .forward = !node.is(OpId::recurrence_backward),
               .reverse = attr::Rnn(node).reverse(),
               .times = trace.size(1),
               .width = width,
               .gates = weight.size(0) / width,
               .traced = trace.size(2),
               .skips_first = skips_first};
  r.recurrent = step_weights(plan, r, weight, r.gates, sharers);
  operands.insert(operands.begin(), add_packed_weights(plan, r.recurrent, weight));
  if (projection) {
    const BufferView matrix = lowering.tensor(*projection, {1, 0});
    r.projection = step_weights(plan, r, matrix, 1, sharers);
    r.projection_operand = operands.size();
    operands.push_back(add_packed_weights(plan, *r.projection, matrix));
  }
  const auto kernel_for = projection ? projected_lstm_kernel : recurrence_kernel;
  if (lowering.graph.type(node.inputs.back()).dtype == DType::int32) {
    r.lengths_operand = operands.size();
    operands.push_back(reads(lowering.plain(node.inputs.back())));
  }
  Task task{.split = by_samples, .operands = std::move(operands)};
  const int64_t samples = trace.size(0);
  if (r.is_by_units()) {
    task.split = {Split::Kind::rows, r.bands()};
    task.turns = r.turns();
    for (TaskOperand& operand : task.operands) operand.access = Access::whole;
    task.make_kernel = [=](int64_t) { return kernel_for(r, samples); };
  } else {
    const int64_t per_row = samples / by_samples.extent;
    task.make_kernel = [=](int64_t rows) { return kernel_for(r, rows * per_row); };
    task.min_rows = rows_worth_reading(plan, weight, per_row);
  }
  lowering.add(node, std::move(task));
}

void lower_recurrence(Lowering& lowering, const Node& node) {
  const BufferView weight = lowering.tensor(node.inputs[1], {1, 0});
  const BufferView trace = lowering.define_plain(node.outputs.back());
  std::vector<TaskOperand> operands = {
      reads(lowering.plain(node.inputs[0])), reads(lowering.plain(node.inputs[2])),
      writes(lowering.define_plain(node.outputs[0])),
      writes(lowering.define_plain(node.outputs.end()[-2])), writes(trace)};
  if (node.is(OpId::gru)) operands.push_back(reads_whole(lowering.plain(node.inputs[3])));
  if (node.is(OpId::lstm)) {
    operands.push_back(reads(lowering.plain(node.inputs[3])));
    operands.push_back(writes(lowering.define_plain(node.outputs[1])));
  }
  const Node& initial = lowering.graph.producer(node.inputs[2]);
  const bool starts_at_zero = initial.is(OpId::full) && attr::Full(initial).value() == 0;
  add_recurrence(lowering, node, weight, trace, starts_at_zero, std::move(operands));
}

void lower_recurrence_backward(Lowering& lowering, const Node& node) {
  const BufferView weight = lowering.tensor(node.inputs[2], {1, 0});
  const BufferView trace = lowering.plain(node.inputs[4]);
  const BufferView projected = lowering.define_plain(node.outputs[0]);
  std::vector<TaskOperand> operands = {reads(lowering.plain(node.inputs[0])),
                                       reads(lowering.plain(node.inputs[1])),
                                       reads(lowering.plain(node.inputs[3])),
                                       reads(trace),
                                       writes(projected),
                                       writes(lowering.define_plain(node.outputs[2])),
                                       writes(lowering.define_plain(node.outputs[3]))};
  if (cell_of(node) == attr::Cell::gru || projection_of(lowering.graph, node)) {
    operands.push_back(writes(lowering.define_plain(node.outputs[1])));
  } else {
    lowering.define_view(node.outputs[1], projected.buffer, projected.layout);
  }
  const Value initial = node.outputs[2];
  const bool is_unused = lowering.uses.readers(initial).empty() && !lowering.uses.escapes(initial);
  add_recurrence(lowering, node, weight, trace, is_unused, std::move(operands));
}

}  // namespace

Rules recurrent_rules() {
  return {{OpId::rnn, lower_recurrence},
          {OpId::gru, lower_recurrence},
          {OpId::lstm, lower_recurrence},
          {OpId::recurrence_backward, lower_recurrence_backward}};
}

}  // namespace dagweft::onednn
