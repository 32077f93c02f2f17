#pragma once

#include <dagweft/backend/backend.hpp>

namespace dagweft::onednn {

/// A copy of a block of a matmul's operand, with a row for each word of the summed axis. A word is
/// one f32, or the bf16 of two steps of that axis. Zeros fill each row up to whole vectors.
struct Packing {
  int64_t depth;          ///< Of the summed axis.
  int64_t width;          ///< Of the other.
  bool transposes;        ///< The source is contiguous along the summed axis.
  int64_t source_stride;  ///< In elements.
  int64_t target_stride;  ///< In words.
  Precision source;
  Precision target;
};

void pack(const Packing& packing, const void* source, void* target);

}  // namespace dagweft::onednn
