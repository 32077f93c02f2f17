#include <dagweft/backend/onednn/loop/registers.hpp>

#include <algorithm>
#include <limits>
#include <utility>

namespace dagweft::onednn {
namespace {

constexpr int none = Instruction::none;

/// One copy of an instruction in the unrolled code.
struct Unrolled {
  Instruction instruction;
  int vector = 0;
  /// A constant or a scalar. It is loaded where it is needed, and never spilled.
  bool is_reloadable = false;
  std::vector<int> uses;  ///< The next is the last.
  int in_register = none;
  int stack_slot = none;
};

bool is_reloadable(const VectorCode& code, const Instruction& instruction) {
  return instruction.op == VectorOp::constant ||
         (instruction.op == VectorOp::load &&
          code.ports[instruction.detail].kind == VectorPort::Kind::scalar);
}

std::vector<Unrolled> unrolled(const VectorCode& code, int unroll) {
  std::vector<Unrolled> values;
  std::vector<int> first_copy;
  for (const Instruction& instruction : code.instructions) {
    first_copy.push_back(static_cast<int>(values.size()));
    const bool is_shared = is_reloadable(code, instruction);
    for (int vector = 0; vector < (is_shared ? 1 : unroll); ++vector) {
      Instruction copy = instruction;
      for (int& operand : copy.operands) {
        if (operand == none) continue;
        const int first = first_copy[operand];
        operand = values[first].is_reloadable ? first : first + vector;
        values[operand].uses.push_back(static_cast<int>(values.size()));
      }
      values.push_back({copy, vector, is_shared});
    }
  }
  for (Unrolled& value : values) std::ranges::reverse(value.uses);
  return values;
}

/// Belady's rule: when no register is free, it takes the one whose next use is the furthest.
class RegisterAllocator {
 public:
  RegisterAllocator(const VectorCode& code, int registers, int unroll)
      : values_(unrolled(code, unroll)), holders_(registers, none), result_{.unroll = unroll} {}

  Allocation run() && {
    for (int value = 0; value < std::ssize(values_); ++value) {
      if (!values_[value].is_reloadable) compute(value);
    }
    return std::move(result_);
  }

 private:
  void compute(int value) {
    Instruction instruction = values_[value].instruction;
    for (int& operand : instruction.operands) {
      if (operand != none) operand = fetch(operand);
    }
    // A dying operand's register suits the result, and saves `mul_add` a move.
    int target = none;
    for (const int operand : values_[value].instruction.operands) {
      if (operand == none) continue;
      values_[operand].uses.pop_back();
      if (values_[operand].uses.empty()) evict(target = values_[operand].in_register);
    }
    // A called function may overwrite every register.
    if (instruction.op == VectorOp::call) {
      for (int each = 0; each < std::ssize(holders_); ++each) evict(each);
    }
    if (instruction.op != VectorOp::store) hold(value, target == none ? take_register() : target);
    result_.steps.push_back({.target = values_[value].in_register,
                             .instruction = instruction,
                             .place = values_[value].vector});
  }

  int fetch(int value) {
    const Unrolled& wanted = values_[value];
    if (wanted.in_register != none) return wanted.in_register;
    const int target = take_register();
    hold(value, target);
    result_.steps.push_back(
        wanted.is_reloadable
            ? RegisterStep{.target = target, .instruction = wanted.instruction}
            : RegisterStep{RegisterStep::Kind::reload, target, {}, wanted.stack_slot});
    return target;
  }

  void hold(int value, int target) {
    holders_[target] = value;
    values_[value].in_register = target;
  }

  /// Evicting what is merely reloaded costs less, unless this very instruction reads it.
  int take_register() {
    const auto next_use = [&](int holder) { return values_[holder].uses.back(); };
    int soonest = std::numeric_limits<int>::max();
    for (const int holder : holders_) {
      if (holder != none) soonest = std::min(soonest, next_use(holder));
    }
    const auto claim = [&](int holder) {
      if (holder == none) return std::pair(2, 0);
      return std::pair(int{values_[holder].is_reloadable && next_use(holder) > soonest},
                       next_use(holder));
    };
    const auto chosen =
        static_cast<int>(std::ranges::max_element(holders_, {}, claim) - holders_.begin());
    evict(chosen);
    return chosen;
  }

  void evict(int target) {
    if (holders_[target] == none) return;
    Unrolled& value = values_[std::exchange(holders_[target], none)];
    value.in_register = none;
    if (value.uses.empty() || value.is_reloadable || value.stack_slot != none) return;
    value.stack_slot = result_.stack_slots++;
    result_.steps.push_back({RegisterStep::Kind::spill, target, {}, value.stack_slot});
  }

  std::vector<Unrolled> values_;
  std::vector<int> holders_;  ///< The value in each register.
  Allocation result_;
};

}  // namespace

Allocation allocate_registers(const VectorCode& code, int registers, int most_unroll) {
  for (int unroll = most_unroll;; unroll /= 2) {
    Allocation allocation = RegisterAllocator(code, registers, unroll).run();
    if (unroll == 1 || allocation.stack_slots == 0) return allocation;
  }
}

}  // namespace dagweft::onednn
