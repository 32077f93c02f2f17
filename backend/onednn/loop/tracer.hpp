#pragma once

#include <initializer_list>
#include <map>
#include <span>

#include <dagweft/backend/onednn/kernels/vector_code.hpp>

// Formulas are ordinary C++ over `Traced` values, and running one records its instructions.

namespace dagweft::onednn {

class Tracer;

/// The result of an instruction, or a constant that none has used yet.
struct Traced {
  Traced(float value = 0) : constant(value) {}  // NOLINT(google-explicit-constructor)
  Traced(Tracer& owner, int place) : tracer(&owner), position(place) {}

  Tracer* tracer = nullptr;
  int position = Instruction::none;
  float constant = 0;
};

class Tracer {
 public:
  /// An instruction that was recorded before is reused, so `silu` and its gradient share an `exp`.
  Traced record(const Instruction& instruction);
  Traced constant(float bits);
  Traced load(int port) { return record({.op = VectorOp::load, .detail = port}); }
  const Instruction& operator[](int position) const { return instructions_[position]; }

  struct Store {
    int port;
    int position;
  };
  /// Just what the stores need, with each value computed shortly before it is used.
  std::vector<Instruction> finish(std::span<const Store> stores) const;

 private:
  int place(int position, std::vector<int>& places, std::vector<Instruction>& placed) const;

  std::vector<Instruction> instructions_;
  std::map<Instruction, int> positions_;
};

/// At least one operand must have a tracer.
Traced trace(VectorOp op, std::initializer_list<Traced> operands, int32_t detail = 0);
Traced int_constant(int32_t value);

struct Condition {
  Comparison comparison;
  Traced a;
  Traced b;
  bool negated = false;

  Condition operator!() const { return {comparison, a, b, !negated}; }
};

/// 1 where it holds and else 0, as an int32.
Traced truth(const Condition& condition);
/// That an int32 is not 0. This undoes `truth`, so `where(a < b, ...)` compares only once.
Condition is_true(Traced value);

inline Traced operator+(Traced a, Traced b) { return trace(VectorOp::add, {a, b}); }
inline Traced operator-(Traced a, Traced b) { return trace(VectorOp::sub, {a, b}); }
inline Traced operator*(Traced a, Traced b) { return trace(VectorOp::mul, {a, b}); }
inline Traced operator/(Traced a, Traced b) { return trace(VectorOp::div, {a, b}); }
inline Condition operator==(Traced a, Traced b) { return {Comparison::equal, a, b}; }
inline Condition operator<(Traced a, Traced b) { return {Comparison::less, a, b}; }
inline Condition operator<=(Traced a, Traced b) { return {Comparison::less_or_equal, a, b}; }
inline Condition operator>(Traced a, Traced b) { return b < a; }
inline Condition operator>=(Traced a, Traced b) { return b <= a; }

// These have Highway's names, so that the formulas in kernels/vector-inl.hpp serve both.
// NOLINTBEGIN(readability-identifier-naming)
inline Traced MulAdd(Traced a, Traced b, Traced c) { return trace(VectorOp::mul_add, {a, b, c}); }
inline Traced Min(Traced a, Traced b) { return trace(VectorOp::min, {a, b}); }
inline Traced Max(Traced a, Traced b) { return trace(VectorOp::max, {a, b}); }
inline Traced Neg(Traced x) { return trace(VectorOp::bit_xor, {x, -0.F}); }
inline Traced Abs(Traced x) { return trace(VectorOp::bit_and, {x, int_constant(INT32_MAX)}); }
inline Condition IsNaN(Traced x) { return !Condition{Comparison::equal, x, x}; }
Traced IfThenElse(const Condition& condition, Traced yes, Traced no);
// NOLINTEND(readability-identifier-naming)

Traced times_power_of_two(Traced x, Traced power);

}  // namespace dagweft::onednn
