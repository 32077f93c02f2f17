#include <algorithm>
#include <stdexcept>

#include <dagweft/backend/onednn/lowering/rules.hpp>
#include <dagweft/backend/onednn/ops/attention/heads.hpp>
#include <dagweft/ir/attributes.hpp>

namespace dagweft::onednn {
namespace {

Attention describe_attention(const Node& node, const BufferView& query, const BufferView& value) {
  const attr::Attention settings(node);
  const int64_t heads = settings.heads();
  const int64_t width = query.size(2) / heads;
  const int64_t value_width = value.size(2) * settings.group() / heads;
  return {.forward = node.is(OpId::attention),
          .causal = settings.is_causal(),
          .scale = static_cast<float>(settings.scale()),
          .query = {query.size(1), width, heads},
          .key = {value.size(1), width, heads, settings.group()},
          .value = {value.size(1), value_width, heads, settings.group()},
          .result = {query.size(1), value_width, heads}};
}

void add_mask(const BufferView& mask, Attention& attention, Task& task) {
  const auto stride = [&](int64_t axis) { return mask.size(axis) == 1 ? 0 : mask.strides()[axis]; };
  attention.mask = {task.operands.size(), {stride(0), stride(1), stride(2)}, mask.size(3) > 1};
  task.operands.push_back(mask.size(0) > 1 ? reads(mask) : reads_whole(mask));
}

/// The kernel draws the numbers as it needs them, so they are never stored.
void add_dropout(Lowering& lowering, const Node& draws, double p, Attention& attention,
                 Task& task) {
  if (!draws.is(OpId::random_uniform))
    throw std::logic_error("attention's draws must come straight from random_uniform");
  const attr::RandomUniform random(draws);
  attention.dropout = {task.operands.size(), p, static_cast<uint64_t>(random.key()),
                       random.first()};
  task.operands.push_back(reads_whole(lowering.plain(draws.inputs[0])));
}

/// Splits the work by samples or, if there are too few, by heads.
void share_heads(const PlanBuilder& plan, const BufferView& query, Attention& attention,
                 Task& task) {
  const int64_t heads = query.size(0) * attention.query.heads;
  task.split =
      plan.split_by(query.shape[0], static_cast<double>(query.elements() * attention.key.times));
  attention.by_heads = !plan.shares_evenly(task.split.extent);
  if (attention.by_heads) {
    task.split = {Split::Kind::rows, heads};
    for (TaskOperand& operand : task.operands) operand.access = Access::whole;
  }
  attention.heads_per_row = heads / task.split.extent;
}

/// Whether to put that many heads in the lanes. All of a vector's heads must then be in cache at
/// once, and transposing them must cost less than the lanes that queries would leave empty.
bool is_quicker_across_heads(const Attention& a, int64_t heads) {
  const auto filled = [lanes = vector_lanes()](int64_t count) {
    return static_cast<double>(count) / static_cast<double>(round_up(count, lanes));
  };
  const int64_t width = std::max(a.key.width, a.value.width);
  const int64_t head_elements = std::max(a.query.times, a.key.times) * width;
  // The products of a narrow head leave lanes empty too, which costs about a quarter of the time.
  if (2 * width <= vector_lanes())
    return head_elements <= 2048 && filled(heads) > 0.75 * filled(a.query.times);
  return head_elements <= 1024 && filled(heads) > filled(a.query.times);
}

void lower_attention(Lowering& lowering, const Node& node) {
  std::span inputs = std::span(node.inputs).subspan(node.is(OpId::attention) ? 0 : 1);
  const BufferView query = lowering.plain(inputs[0]);
  const BufferView value = lowering.plain(inputs[2]);
  Attention attention = describe_attention(node, query, value);
  Task task{.operands = {reads(query), reads(lowering.plain(inputs[1])), reads(value)}};
  if (!attention.forward) task.operands.push_back(reads(lowering.plain(node.inputs[0])));
  for (const Value output : node.outputs)
    task.operands.push_back(writes(lowering.define_plain(output)));
  if (const double p = attr::Attention(node).dropout(); p > 0) {
    add_dropout(lowering, lowering.graph.producer(inputs.back()), p, attention, task);
    inputs = inputs.first(inputs.size() - 1);
  }
  if (inputs.size() > 3) add_mask(lowering.plain(inputs[3]), attention, task);
  share_heads(lowering.plan, query, attention, task);

  if (is_quicker_across_heads(attention, vector_lanes()))
    task.min_rows = (vector_lanes() + attention.heads_per_row - 1) / attention.heads_per_row;
  const Precision precision = lowering.plan.precision_for(
      std::min({attention.key.width, attention.query.times, attention.key.times}));
  task.make_kernel = [=](int64_t rows) {
    if (is_quicker_across_heads(attention, rows * attention.heads_per_row))
      return attention_across_heads(attention);
    return attention_across_queries(attention, factor_of(precision));
  };
  lowering.add(node, std::move(task));
}

}  // namespace

Rules attention_rules() {
  return {{OpId::attention, lower_attention}, {OpId::attention_backward, lower_attention}};
}

}  // namespace dagweft::onednn
