#pragma once

#include <dagweft/backend/backend.hpp>

namespace dagweft::onednn {

/// A copy of a block of a matmul's operand into rows of words. A word is one f32, or the bf16 of
/// two steps of the summed axis. Zeros fill each row up to whole vectors.
struct Packing {
  enum class Order {
    by_steps,     ///< Both sides have a row for each step, or for each word, of the summed axis.
    by_runs,      ///< The rows of both sides run along the summed axis.
    transposing,  ///< Those of the source do, and the target has a row for each word.
  };

  int64_t depth;  ///< Of the summed axis.
  int64_t width;  ///< Of the other.
  Order order;
  int64_t source_stride;  ///< In elements.
  int64_t target_stride;  ///< In words.
  Precision source;
  Precision target;
};

void pack(const Packing& packing, const void* source, void* target);

}  // namespace dagweft::onednn
