#include <dagweft/backend/onednn/loop/tracer.hpp>

#include <algorithm>
#include <bit>
#include <utility>

#include <dagweft/backend/onednn/kernels/isa.hpp>

namespace dagweft::onednn {

Traced Tracer::record(const Instruction& instruction) {
  const auto [known, is_new] = positions_.try_emplace(instruction, instructions_.size());
  if (is_new) instructions_.push_back(instruction);
  return {*this, known->second};
}

Traced Tracer::constant(float bits) {
  return record({.op = VectorOp::constant, .detail = std::bit_cast<int32_t>(bits)});
}

// The operand that was recorded last is likely to need the most registers, so it is computed first.
int Tracer::place(int position, std::vector<int>& places, std::vector<Instruction>& placed) const {
  if (position == Instruction::none) return position;
  if (places[position] != Instruction::none) return places[position];
  Instruction instruction = instructions_[position];
  std::array<int, 4> order = instruction.operands;
  std::ranges::sort(order, std::greater());
  for (const int operand : order) place(operand, places, placed);
  for (int& operand : instruction.operands) operand = place(operand, places, placed);
  placed.push_back(instruction);
  return places[position] = static_cast<int>(placed.size() - 1);
}

std::vector<Instruction> Tracer::finish(std::span<const Store> stores) const {
  std::vector<int> places(instructions_.size(), Instruction::none);
  std::vector<Instruction> placed;
  for (const Store& store : stores) place(store.position, places, placed);
  for (const Store& store : stores) {
    placed.push_back({.op = VectorOp::store, .detail = store.port});
    placed.back().operands[0] = places[store.position];
  }
  return placed;
}

Traced trace(VectorOp op, std::initializer_list<Traced> operands, int32_t detail) {
  Tracer& tracer = *std::ranges::find_if(operands, &Traced::tracer)->tracer;
  Instruction instruction{.op = op, .detail = detail};
  std::ranges::transform(operands, instruction.operands.begin(), [&](const Traced& operand) {
    return (operand.tracer ? operand : tracer.constant(operand.constant)).position;
  });
  return tracer.record(instruction);
}

Traced int_constant(int32_t value) { return std::bit_cast<float>(value); }

Traced IfThenElse(const Condition& condition, Traced yes, Traced no) {
  if (condition.negated) std::swap(yes, no);
  return trace(VectorOp::select, {condition.a, condition.b, yes, no},
               static_cast<int32_t>(condition.comparison));
}

Traced truth(const Condition& condition) {
  return IfThenElse(condition, int_constant(1), int_constant(0));
}

Condition is_true(Traced value) {
  Tracer& tracer = *value.tracer;
  const auto [op, operands, detail] = tracer[value.position];
  const auto is = [&](int position, int32_t bits) {
    return tracer[position] == Instruction{.op = VectorOp::constant, .detail = bits};
  };
  for (const bool negated : {false, true}) {
    if (op == VectorOp::select && is(operands[2], !negated) && is(operands[3], negated))
      return {Comparison(detail), {tracer, operands[0]}, {tracer, operands[1]}, negated};
  }
  return !Condition{Comparison::int_equal, value, int_constant(0)};
}

Traced times_power_of_two(Traced x, Traced power) {
  if (has_avx512()) return trace(VectorOp::scale, {x, power});
  // Without that instruction, two factors that are built from exponent bits reach 0 and infinity.
  const Traced whole = trace(VectorOp::to_int, {power});
  const Traced biased = trace(VectorOp::int_add, {whole, int_constant(2 * 127)});
  const Traced half = trace(VectorOp::shift_right, {biased}, 1);
  const Traced rest = trace(VectorOp::int_sub, {biased, half});
  return x * trace(VectorOp::shift_left, {half}, 23) * trace(VectorOp::shift_left, {rest}, 23);
}

}  // namespace dagweft::onednn
