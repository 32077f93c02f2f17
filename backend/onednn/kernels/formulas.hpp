#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <dagweft/backend/onednn/kernels/copies.hpp>
#include <dagweft/ir/op_id.hpp>
#include <dagweft/ir/types.hpp>

namespace dagweft::onednn {

/// An operand of a formula. Arrays of int32 are passed as their bits.
struct FormulaOperand {
  float* data;
  /// ANDed with an element's index. It is all ones for an array, and 0 for a scalar, of which
  /// `data` then holds one vector.
  int64_t mask;
};

/// An elementwise op. Its inputs are `operands[places[0]]` and so on, as many as it takes. The
/// result may alias an input.
using Formula = void (*)(const FormulaOperand* operands, const std::array<int, 4>& places,
                         float* result, int64_t length);

/// The op's formula for operands of that type; null if there is none. `identity` copies, and `cast`
/// turns int32 into float32 or truncates float32 to int32.
Formula find_formula(OpId op, DType operands = DType::float32);

/// An expression of several float32 ops that takes one pass over a tile.
struct FusedFormula {
  std::vector<std::optional<OpId>> pattern;  ///< In prefix order; an empty entry is an operand.
  Formula formula;
};

/// The longest come first.
std::span<const FusedFormula> fused_formulas();

struct Reducer {
  float identity;
  /// `result = a op b`, where the result may be an operand.
  void (*combine)(const float* a, const float* b, float* result, int64_t length);
  /// Reduces each stretch into one element of the totals: a horizontal reduction.
  void (*fold)(const Stretches& stretches, const float* values, float* totals);
  /// Combines each stretch elementwise with a stretch of the totals, which may be the same for all:
  /// a vertical reduction.
  void (*pile)(const Stretches& stretches, const float* values, float* totals);
};

/// For `sum` or `amax`.
Reducer find_reducer(OpId op);

}  // namespace dagweft::onednn
