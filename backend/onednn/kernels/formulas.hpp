#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include <dagweft/backend/onednn/kernels/copies.hpp>
#include <dagweft/ir/types.hpp>

namespace dagweft::onednn {

/// An operand of a formula. Arrays of int32 are passed as their bits.
struct FormulaOperand {
  float* data;
  /// Of an element's index. With 0, one vector's worth of a single value stands for any length.
  int64_t mask;
};

/// An elementwise op over as many of the `places` among the operands as it has inputs. The result
/// may be one of them.
using Formula = void (*)(const FormulaOperand* operands, const std::array<int, 4>& places,
                         float* result, int64_t length);

/// The formula of the op of that name for operands of that type; null if there is none. Besides the
/// graph's ops there are `copy`, `to_float`, `truncate` and the `fused_formulas`.
Formula find_formula(std::string_view name, DType operands = DType::float32);

/// Expressions of float32 ops that take one pass over a tile, longest first. They are written in
/// prefix form, with `_` for each operand.
inline constexpr std::array<std::string_view, 11> fused_formulas = {"relu add mul sub _ _ _ _",
                                                                    "add mul sub _ _ _ _",
                                                                    "add mul _ _ mul _ _",
                                                                    "div _ add sqrt _ _",
                                                                    "add mul _ _ _",
                                                                    "add _ mul _ _",
                                                                    "mul _ sub _ _",
                                                                    "where lt _ _ _ _",
                                                                    "where le _ _ _ _",
                                                                    "where gt _ _ _ _",
                                                                    "where ge _ _ _ _"};

struct Reducer {
  float identity;
  /// `result = a op b`, where the result may be an operand.
  void (*combine)(const float* a, const float* b, float* result, int64_t length);
  /// Combines all of each stretch into one element of the totals.
  void (*fold)(const Stretches& stretches, const float* values, float* totals);
  /// Combines each stretch into one of the totals, which may be the same for all.
  void (*pile)(const Stretches& stretches, const float* values, float* totals);
};

/// For `sum` or `amax`.
Reducer find_reducer(std::string_view name);

}  // namespace dagweft::onednn
