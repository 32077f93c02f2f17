#include <dagweft/backend/onednn/lowering/fusion.hpp>

#include <algorithm>

#include <dagweft/backend/onednn/lowering/lowering.hpp>
#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/ops/rules.hpp>

namespace dagweft::onednn {
namespace {

/// Small enough that a node with three pending inputs of this size still fits in a loop.
constexpr int max_pending_nodes = 12;
constexpr int max_repeated_nodes = 4;

/// The value whose shape the node's loop iterates over.
Value domain_of(const Node& node) {
  return node.op->traits.reduction ? node.inputs[0] : node.outputs[0];
}

/// Extends the layout of an operand to the higher rank of the loop that it is broadcast over.
Layout widened(Layout layout, int64_t rank) {
  const int64_t missing = rank - std::ssize(layout);
  for (int64_t& axis : layout) axis += missing;
  const Layout front = plain_layout(missing);
  layout.insert(layout.begin(), front.begin(), front.end());
  return layout;
}

/// The reverse: a loop's order among its last `rank` axes.
Layout narrowed(Layout layout, int64_t rank) {
  const int64_t missing = std::ssize(layout) - rank;
  std::erase_if(layout, [&](int64_t axis) { return axis < missing; });
  for (int64_t& axis : layout) axis -= missing;
  return layout;
}

/// A loop's order among the axes that a reduction leaves.
Layout without_axes(Layout layout, const Sizes& axes) {
  std::erase_if(layout, [&](int64_t axis) { return std::ranges::binary_search(axes, axis); });
  for (int64_t& axis : layout) axis -= std::ranges::lower_bound(axes, axis) - axes.begin();
  return layout;
}

}  // namespace

Fusion::Fusion(Lowering& lowering, bool enabled)
    : lowering_(lowering), graph_(lowering.graph), enabled_(enabled) {}

bool Fusion::takes(const Node& node) {
  return node.op->traits.elementwise || node.is(OpId::full) || node.op->traits.reduction;
}

void Fusion::collect(Value value, Recipe& recipe) const {
  const Node& node = graph_.producer(value);
  if (lowering_.is_pending(value)) {
    recipe.nodes += !node.inputs.empty();
    recipe.costly |= !node.op->traits.cheap;
    for (const Value input : node.inputs) collect(input, recipe);
  } else if (std::ranges::count(recipe.operands, value) == 0) {
    recipe.operands.push_back(value);
  }
}

Fusion::Recipe Fusion::recipe_of(Value value) const {
  Recipe recipe;
  collect(value, recipe);
  return recipe;
}

bool Fusion::is_full_size(Value operand, Value within) const {
  return graph_.type(operand).elements() == graph_.type(within).elements();
}

bool Fusion::stays_pending(const Node& node) const {
  const Value value = node.outputs[0];
  if (node.is(OpId::full)) return true;
  const Recipe recipe = recipe_of(value);
  if (!enabled_ || recipe.nodes > max_pending_nodes) return false;
  // A broadcast alone has no preferred layout, so leave it pending until a reader asks for one.
  if (node.is(OpId::expand) && recipe.nodes == 1) return true;

  const Uses& uses = lowering_.uses;
  const auto can_compute_it = [&](const Node* reader) {
    return takes(*reader) && is_full_size(value, domain_of(*reader)) &&
           uses.varies(value) == uses.varies(reader->outputs[0]);
  };
  if (uses.escapes(value) || !std::ranges::all_of(uses.readers(value), can_compute_it))
    return false;
  const auto streams = std::ranges::count_if(
      recipe.operands, [&](Value operand) { return is_full_size(operand, value); });
  return uses.sole_reader(value) ||
         (streams <= 1 && !recipe.costly && recipe.nodes <= max_repeated_nodes);
}

void Fusion::add(const Node& node) {
  if (node.op->traits.reduction) return add_reduction(node);
  if (!stays_pending(node)) store(node.outputs[0], std::nullopt);
}

// Prefer a variable's layout, which cannot change. Next prefer any layout but the plain one, since
// some kernel asked for it and nearby kernels are likely to as well. That avoids most reorders.
Layout Fusion::choose_layout(Value value, const Recipe& recipe,
                             const std::optional<Layout>& wanted) const {
  const int64_t rank = graph_.type(value).rank();
  Layout best = wanted.value_or(plain_layout(rank));
  int best_claim = 0;
  for (const Value operand : recipe.operands) {
    const std::optional<BufferView> tensor = lowering_.peek(operand);
    if (!tensor || !is_full_size(operand, value)) continue;
    int claim = tensor->is_laid_out(plain_layout(tensor->rank())) ? 1 : 2;
    if (graph_.producer(operand).is(OpId::variable)) claim = 3;
    if (claim > best_claim) best = widened(tensor->layout, rank);
    best_claim = std::max(best_claim, claim);
  }
  return best;
}

/// New work can join a loop if its operands are ready when the loop runs. Otherwise the loop is
/// postponed until they are, provided that no task has read its results yet.
bool Fusion::can_join(Loop& loop, const std::map<Value, BufferView>& operands) {
  PlanBuilder& plan = lowering_.plan;
  const auto all_ready = [&] {
    return std::ranges::all_of(operands, [&](const auto& operand) {
      return loop.builder.has(operand.first) || plan.is_ready_for(operand.second.buffer, loop.task);
    });
  };
  if (all_ready()) return true;
  const std::vector<TaskOperand> own = loop.builder.operands();
  const auto is_used = [&](const TaskOperand& operand) {
    return operand.written && plan.is_read_after(operand.buffer, loop.task);
  };
  if (std::ranges::any_of(own, is_used)) return false;
  loop.task = plan.postpone(loop.task, own);
  return all_ready();
}

Fusion::Loop& Fusion::loop_with(Value value, Phase phase, const std::optional<Layout>& wanted) {
  PlanBuilder& plan = lowering_.plan;
  const Shape& shape = graph_.type(value).shape;
  const Recipe recipe = recipe_of(value);
  const Layout layout = choose_layout(value, recipe, wanted);
  const Split split = plan.split_anywhere(memory_shape(shape, layout));
  const bool varies = lowering_.uses.varies(value);
  std::map<Value, BufferView> operands;
  for (const Value operand : recipe.operands) {
    operands[operand] = lowering_.as_stored(operand, narrowed(layout, graph_.type(operand).rank()));
  }

  const auto joinable = [&](Value operand) {
    const std::shared_ptr<Loop>& loop = last_loop_[operand];
    return enabled_ && loop && is_full_size(operand, value) && loop->phase == phase &&
           loop->varies == varies && loop->builder.spans(shape) && loop->builder.split() == split &&
           equivalent(shape, loop->builder.layout(), layout) &&
           loop->builder.has_room_for(recipe.nodes) && can_join(*loop, operands);
  };
  std::shared_ptr<Loop> loop;
  if (const auto link = std::ranges::find_if(recipe.operands, joinable);
      link != recipe.operands.end()) {
    loop = last_loop_[*link];
  } else {
    loop = std::make_shared<Loop>(Loop{{graph_, shape, layout, split}, 0, phase, varies});
    loop->task =
        plan.add_deferred([loop](const auto& needed) { return loop->builder.finish(needed); });
  }

  for (const auto& [operand, tensor] : operands) {
    last_loop_[operand] = loop;
    if (loop->builder.has(operand)) continue;
    loop->builder.load(operand, tensor);
    plan.touch(loop->task, reads(tensor));
  }
  loop->builder.compute(value);
  return *(last_loop_[value] = loop);
}

void Fusion::store(Value value, const std::optional<Layout>& wanted) {
  PlanBuilder& plan = lowering_.plan;
  Loop& loop = loop_with(value, graph_.producer(value).provenance.phase, wanted);
  const BufferView tensor = lowering_.define(value, loop.builder.layout());
  const auto store_as = [&plan, value, tensor, owner = last_loop_[value]](DType dtype,
                                                                          BufferId id) {
    owner->builder.store(value, {{tensor.shape, dtype}, id, tensor.layout});
    plan.touch(owner->task, {id, Access::sliced, true});
  };
  const bool is_kept = lowering_.keeps_in_bf16(value);
  if (is_kept) loop.builder.round_to_bf16(value);
  store_as(tensor.dtype, tensor.buffer);
  if (loop.varies)
    plan.bf16.offer(tensor.buffer, [=](BufferId copy) { store_as(DType::bfloat16, copy); });
  if (is_kept) plan.bf16.keep(tensor, Bf16Copies::Floats::rounded);
}

void Fusion::add_reduction(const Node& node) {
  PlanBuilder& plan = lowering_.plan;
  const Shape& shape = graph_.type(node.inputs[0]).shape;
  const Sizes axes = reduced_axes(node, shape);
  Loop& loop = loop_with(node.inputs[0], node.provenance.phase, std::nullopt);
  const Layout& layout = loop.builder.layout();
  const BufferView total = lowering_.define(
      node.outputs[0], attr::Sum(node).keepdim() ? layout : without_axes(layout, axes));

  BufferView kept{{shape}, total.buffer, layout};
  for (const int64_t axis : axes) kept.shape[axis] = 1;
  const TaskOperand target =
      loop.builder.keeps_rows(kept) ? writes(total) : plan.partial(total, loop.builder.split());
  loop.builder.reduce(node, kept, target);
  plan.touch(loop.task, target);
  plan.combine(target, total, node.op->id);
}

}  // namespace dagweft::onednn
