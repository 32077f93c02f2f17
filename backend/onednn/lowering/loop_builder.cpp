#include <dagweft/backend/onednn/lowering/loop_builder.hpp>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include <dagweft/backend/onednn/kernels/walk.hpp>
#include <dagweft/backend/onednn/loop/formulas.hpp>
#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/op.hpp>

namespace dagweft::onednn {
namespace {

Traced apply_formula(OpId op, DType dtype, const std::vector<Traced>& operands) {
  const Formula formula = find_formula(op, dtype);
  if (!formula) throw std::logic_error("no formula for " + std::string(name_of(op)));
  return formula(operands);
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
  // Long chains would gain nothing more, and spill their values.
  constexpr size_t most_nodes = 128;
  // Each node may load three operands, and one result is then stored. Each store may get a bf16
  // twin.
  return nodes_.size() + nodes <= most_nodes &&
         operands().size() + stores_.size() + 3 * static_cast<size_t>(nodes) + 2 <=
             LoopCode::most_operands;
}

std::vector<TaskOperand> LoopBuilder::operands() const {
  std::vector<TaskOperand> all;
  for (const auto* some : {&loads_, &stores_, &reductions_})
    all.insert(all.end(), some->begin(), some->end());
  return all;
}

LoopCode::Stream LoopBuilder::stream_of(const BufferView& tensor) const {
  LoopCode::Stream stream{.elements = tensor.elements(), .sliced = true, .dtype = tensor.dtype};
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
  positions_[value] = code_.tracer.load(static_cast<int>(loads_.size())).position;
  code_.loads.push_back(stream_of(tensor));
  loads_.push_back(code_.loads.back().sliced ? reads(tensor) : reads_whole(tensor));
}

void LoopBuilder::round_to_bf16(Value value) {
  int& position = positions_.at(value);
  position = trace(VectorOp::round_to_bf16, {{code_.tracer, position}}).position;
}

void LoopBuilder::store(Value value, const BufferView& tensor) {
  code_.stores.push_back({stream_of(tensor), positions_.at(value)});
  stores_.push_back(writes(tensor));
}

bool LoopBuilder::keeps_rows(const BufferView& total) const { return stream_of(total).sliced; }

void LoopBuilder::reduce(const Node& node, const BufferView& total, const TaskOperand& target) {
  code_.reductions.push_back({stream_of(total), positions_.at(node.inputs[0]), node.op->id});
  reductions_.push_back(target);
  nodes_.push_back(&node);
}

void LoopBuilder::compute(Value value) {
  if (has(value)) return;
  const Node& node = graph_.producer(value);
  const int position = compile(node).position;
  positions_[value] = position;
  if (!node.is(OpId::full)) nodes_.push_back(&node);
}

Traced LoopBuilder::traced_as(Value value, DType dtype) {
  compute(value);
  const Traced traced(code_.tracer, positions_[value]);
  const bool widens = dtype == DType::float32 && graph_.type(value).dtype != dtype;
  return widens ? apply_formula(OpId::cast, DType::int32, {traced}) : traced;
}

Traced LoopBuilder::compile_cast(const Node& node) {
  const DType from = graph_.type(node.inputs[0]).dtype;
  const DType to = graph_.type(node.outputs[0]).dtype;
  const Traced x = traced_as(node.inputs[0], to);
  if (to == DType::boolean) return apply_formula(OpId::ne, from, {x, 0});
  return to == DType::int32 && from == DType::float32 ? apply_formula(OpId::cast, from, {x}) : x;
}

/// A product that only this sum needs so far is not rounded apart.
std::optional<Traced> LoopBuilder::compile_mul_add(const Node& node) {
  constexpr DType type = DType::float32;
  for (const size_t side : {0, 1}) {
    const Value term = node.inputs[side];
    const Node& product = graph_.producer(term);
    if (has(term) || !product.is(OpId::mul) || graph_.type(term).dtype != type) continue;
    const std::array in{traced_as(product.inputs[0], type), traced_as(product.inputs[1], type),
                        traced_as(node.inputs[1 - side], type)};
    nodes_.push_back(&product);
    return MulAdd(in[0], in[1], in[2]);
  }
  return std::nullopt;
}

/// Small whole powers and square roots become multiplications and `sqrt`, which are cheaper and
/// more exact than `exp` and `log`.
std::optional<Traced> LoopBuilder::compile_simple_power(const Node& node) {
  const Node& exponent = graph_.producer(node.inputs[1]);
  if (!exponent.is(OpId::full)) return std::nullopt;
  const double power = attr::Full(exponent).value();
  const Traced base = traced_as(node.inputs[0], DType::float32);
  const double size = std::abs(power);
  if (size == 0) return code_.tracer.constant(1);
  if (size != 0.5 && (power < -2 || power > 4 || size != std::floor(size))) return std::nullopt;
  Traced result = size == 0.5 ? trace(VectorOp::sqrt, {base}) : base;
  for (int factors = 1; factors < size; ++factors) result = result * base;
  return power < 0 ? 1 / result : result;
}

Traced LoopBuilder::compile(const Node& node) {
  const DType result = graph_.type(node.outputs[0]).dtype;
  if (node.is(OpId::full))
    return code_.tracer.constant(element_bits(attr::Full(node).value(), result));
  if (node.is(OpId::expand)) return traced_as(node.inputs[0], result);
  if (node.is(OpId::cast)) return compile_cast(node);
  std::optional<Traced> shortcut;
  if (node.is(OpId::pow)) shortcut = compile_simple_power(node);
  if (node.is(OpId::add)) shortcut = compile_mul_add(node);
  if (shortcut) return *shortcut;

  DType common = result;
  for (const Value input : node.inputs) common = std::max(common, graph_.type(input).dtype);
  std::vector<Traced> operands;
  for (const Value input : node.inputs) {
    const bool is_condition = node.is(OpId::where) && operands.empty();
    operands.push_back(traced_as(input, is_condition ? DType::boolean : common));
  }
  return apply_formula(node.op->id, common, operands);
}

Task LoopBuilder::finish(const std::vector<bool>& needed) const {
  LoopCode code = code_;
  Task task{.name = loop_name(nodes_), .split = split_, .operands = loads_};
  // A reduction clears its result before the loop reads anything.
  for (size_t load = 0; load < loads_.size(); ++load) {
    if (reductions_.empty() && Walk(code.sizes, code.loads[load].strides).is_dense())
      task.overwritable.push_back(loads_[load].buffer);
  }
  code.stores.clear();
  for (size_t store = 0; store < stores_.size(); ++store) {
    if (!needed[stores_[store].buffer]) continue;
    code.stores.push_back(code_.stores[store]);
    task.operands.push_back(stores_[store]);
  }
  task.operands.insert(task.operands.end(), reductions_.begin(), reductions_.end());
  for (const Node* node : nodes_) {
    task.origins.push_back(node->provenance);
    task.flops += flops(graph_, *node);
  }
  task.make_kernel = [code = std::move(code)](int64_t) { return make_loop_kernel(code); };
  return task;
}

}  // namespace dagweft::onednn
