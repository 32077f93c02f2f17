#pragma once

#include <cstdint>

#include <dagweft/backend/onednn/kernels/copies.hpp>
#include <dagweft/ir/op_id.hpp>

namespace dagweft::onednn {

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
