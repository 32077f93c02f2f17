#include <dagweft/backend/onednn/lowering/loop_builder.hpp>

#include <algorithm>

#include <cmath>
#include <stdexcept>

#include <dagweft/backend/onednn/kernels/walk.hpp>
#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/op.hpp>

namespace dagweft::onednn {
namespace {

using Instruction = LoopCode::Instruction;

bool reads_slot(const Instruction& instruction, int slot) {
  return std::ranges::count(instruction.operands, slot) > 0;
}

/// Such as `sub+mul+add+relu`. A loop that updates weights is just called `update`, since a list of
/// its ops would not help a reader.
std::string loop_name(const std::vector<const Node*>& nodes) {
  if (!nodes.empty() && nodes.back()->provenance.phase == Phase::update) return "update";
  std::string name;
  for (const Node* node : nodes) {
    if (!node->op->traits.view) name.append(name.empty() ? "" : "+").append(node->op->name);
  }
  return name.empty() ? "fill" : name;
}

}  // namespace

LoopBuilder::LoopBuilder(const Graph& graph, Shape shape, Layout layout, Split split)
    : graph_(graph),
      shape_(std::move(shape)),
      layout_(std::move(layout)),
      split_(split),
      code_{.sizes = sizes_of(memory_shape(shape_, layout_)), .extent = split.extent} {}

bool LoopBuilder::has_room_for(int nodes) const {
  // A node takes a slot for its result and at worst one for each operand and its conversion. A
  // store may take another.
  constexpr int slots_per_node = 5;
  return code_.slots + std::ssize(stores_) + nodes * slots_per_node + 4 <= LoopCode::max_slots;
}

std::vector<TaskOperand> LoopBuilder::operands() const {
  std::vector<TaskOperand> all;
  for (const auto* connections : {&loads_, &stores_, &reductions_}) {
    for (const Connection& connection : *connections) all.push_back(connection.operand);
  }
  return all;
}

LoopCode::Stream LoopBuilder::stream_of(const BufferView& tensor, int slot) const {
  LoopCode::Stream stream{.slot = slot,
                          .elements = tensor.elements(),
                          .sliced = true,
                          .is_bool = tensor.dtype == DType::boolean};
  const Sizes strides = tensor.strides();
  const int64_t missing = std::ssize(shape_) - tensor.rank();
  int64_t covered = 1;
  for (const int64_t axis : layout_) {
    if (shape_[axis].size == 1) continue;
    const bool broadcast = axis < missing || tensor.size(axis - missing) == 1;
    stream.strides.push_back(broadcast ? 0 : strides[axis - missing]);
    // The axes that slices cut must be the tensor's outermost too.
    if (covered >= split_.extent) continue;
    covered *= shape_[axis].size;
    stream.sliced &= stream.strides.back() * covered == stream.elements;
  }
  return stream;
}

void LoopBuilder::load(Value value, const BufferView& tensor) {
  const LoopCode::Stream stream = stream_of(tensor, slots_[value] = code_.slots++);
  loads_.push_back({stream, stream.sliced ? reads(tensor) : reads_whole(tensor)});
}

void LoopBuilder::store(Value value, const BufferView& tensor) {
  stores_.push_back({stream_of(tensor, slots_.at(value)), writes(tensor)});
}

bool LoopBuilder::keeps_rows(const BufferView& total) const { return stream_of(total, 0).sliced; }

void LoopBuilder::reduce(const Node& node, const BufferView& total, const TaskOperand& target) {
  reductions_.push_back(
      {stream_of(total, slots_.at(node.inputs[0])), target, find_reducer(node.op->id)});
  nodes_.push_back(&node);
}

void LoopBuilder::compute(Value value) {
  if (has(value)) return;
  const Node& node = graph_.producer(value);
  const int slot = compile(node);
  slots_[value] = slot;
  if (!node.is(OpId::full)) nodes_.push_back(&node);
}

int LoopBuilder::immediate(double value, DType dtype) {
  code_.immediates.push_back({code_.slots, element_bits(value, dtype)});
  return code_.slots++;
}

int LoopBuilder::instruct(OpId op, DType dtype, const std::vector<int>& operands) {
  const Formula formula = find_formula(op, dtype);
  if (!formula) throw std::logic_error("no formula for " + std::string(name_of(op)));
  return instruct(formula, operands);
}

int LoopBuilder::instruct(Formula formula, const std::vector<int>& operands) {
  Instruction instruction{formula, {}, code_.slots++};
  instruction.operands.fill(operands[0]);
  std::ranges::copy(operands, instruction.operands.begin());
  code_.instructions.push_back(instruction);
  return instruction.result;
}

int LoopBuilder::slot_as(Value value, DType dtype) {
  compute(value);
  const bool widens = dtype == DType::float32 && graph_.type(value).dtype != dtype;
  return widens ? instruct(OpId::cast, DType::int32, {slots_[value]}) : slots_[value];
}

int LoopBuilder::compile_cast(const Node& node) {
  const DType from = graph_.type(node.inputs[0]).dtype;
  const DType to = graph_.type(node.outputs[0]).dtype;
  const int slot = slot_as(node.inputs[0], to);
  if (to == DType::boolean) return instruct(OpId::ne, from, {slot, immediate(0, from)});
  return to == DType::int32 && from == DType::float32 ? instruct(OpId::cast, from, {slot}) : slot;
}

/// Consumes one expression from the front of `pattern`, if the value is that expression.
bool LoopBuilder::match(Value value, Pattern& pattern, Match& found) const {
  const std::optional<OpId> op = pattern.front();
  pattern = pattern.subspan(1);
  if (!op) {
    found.operands.push_back(value);
    return true;
  }
  const Node& node = graph_.producer(value);
  if (has(value) || !node.is(*op)) return false;
  // Fused formulas are for floats. The last input has the operand type, even for a comparison or a
  // `where`.
  if (graph_.type(node.inputs.back()).dtype != DType::float32) return false;
  const auto matches = [&](Value input) { return match(input, pattern, found); };
  if (!std::ranges::all_of(node.inputs, matches)) return false;
  found.nodes.push_back(&node);
  return true;
}

std::optional<int> LoopBuilder::compile_fused(const Node& node) {
  for (const FusedFormula& fused : fused_formulas()) {
    Match found;
    if (Pattern pattern = fused.pattern; !match(node.outputs[0], pattern, found)) continue;
    std::vector<int> operands;
    operands.reserve(found.operands.size());
    for (const Value operand : found.operands) operands.push_back(slot_as(operand, DType::float32));
    nodes_.insert(nodes_.end(), found.nodes.begin(), found.nodes.end() - 1);
    return instruct(fused.formula, operands);
  }
  return std::nullopt;
}

/// Small whole powers and square roots become multiplications and `sqrt`, which are cheaper and
/// more exact than `exp` and `log`.
std::optional<int> LoopBuilder::compile_simple_power(const Node& node) {
  constexpr DType type = DType::float32;
  const Node& exponent = graph_.producer(node.inputs[1]);
  if (!exponent.is(OpId::full)) return std::nullopt;
  const double power = attr::Full(exponent).value();
  const int base = slot_as(node.inputs[0], type);
  const double size = std::abs(power);
  if (size == 0) return immediate(1, type);
  if (size != 0.5 && (power < -2 || power > 4 || size != std::floor(size))) return std::nullopt;
  int result = size == 0.5 ? instruct(OpId::sqrt, type, {base}) : base;
  for (int factors = 1; factors < size; ++factors)
    result = instruct(OpId::mul, type, {result, base});
  return power < 0 ? instruct(OpId::div, type, {immediate(1, type), result}) : result;
}

int LoopBuilder::compile(const Node& node) {
  const DType result = graph_.type(node.outputs[0]).dtype;
  if (node.is(OpId::full)) return immediate(attr::Full(node).value(), result);
  if (node.is(OpId::expand)) return slot_as(node.inputs[0], result);
  if (node.is(OpId::cast)) return compile_cast(node);
  const std::optional<int> shortcut =
      node.is(OpId::pow) ? compile_simple_power(node) : compile_fused(node);
  if (shortcut) return *shortcut;

  DType common = result;
  for (const Value input : node.inputs) common = std::max(common, graph_.type(input).dtype);
  std::vector<int> operands;
  for (const Value input : node.inputs) {
    const bool is_condition = node.is(OpId::where) && operands.empty();
    operands.push_back(slot_as(input, is_condition ? DType::boolean : common));
  }
  return instruct(node.op->id, common, operands);
}

/// The slot through which to store `slot`: itself if its instruction can write straight to memory,
/// else a copy made at the end of the tile.
int LoopBuilder::store_slot(LoopCode& code, int slot, std::optional<BufferId> replaced) const {
  const auto maker = std::ranges::find(code.instructions, slot, &Instruction::result);
  bool direct = maker != code.instructions.end() &&
                std::ranges::count(code.stores, slot, &LoopCode::Stream::slot) == 0;
  for (const Connection& load : loads_) {
    if (!direct || load.operand.buffer != replaced) continue;
    direct = std::none_of(maker + 1, code.instructions.end(), [&](const Instruction& later) {
      return reads_slot(later, load.stream.slot);
    });
  }
  if (direct) return slot;
  code.instructions.push_back({find_formula(OpId::identity), {slot, slot, slot, slot}, code.slots});
  return code.slots++;
}

Task LoopBuilder::finish(const std::vector<bool>& needed, const Replacements& replacements) const {
  LoopCode code = code_;
  Task task{.name = loop_name(nodes_), .split = split_};
  const auto connect = [&](const Connection& connection) {
    LoopCode::Stream stream = connection.stream;
    stream.operand = task.operands.size();
    task.operands.push_back(connection.operand);
    return stream;
  };
  for (const Connection& load : loads_) {
    code.loads.push_back(connect(load));
    const bool in_step = Walk(code.sizes, load.stream.strides).is_dense() && reductions_.empty();
    if (in_step) task.overwritable.push_back(load.operand.buffer);
  }
  for (const Connection& store : stores_) {
    if (!needed[store.operand.buffer]) continue;
    const auto replaced = replacements.find(store.operand.buffer);
    LoopCode::Stream stream = connect(store);
    stream.slot =
        store_slot(code, stream.slot,
                   replaced == replacements.end() ? std::nullopt : std::optional(replaced->second));
    code.stores.push_back(stream);
  }
  for (const Connection& reduction : reductions_) {
    code.reductions.push_back({connect(reduction), reduction.reducer});
  }
  for (const Node* node : nodes_) {
    task.origins.push_back(node->provenance);
    task.flops += flops(graph_, *node);
  }
  task.make_kernel = [code](int64_t) { return make_loop_kernel(code); };
  return task;
}

}  // namespace dagweft::onednn
