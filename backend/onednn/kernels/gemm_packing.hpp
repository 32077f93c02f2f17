#pragma once

#include <dagweft/backend/backend.hpp>
#include <dagweft/backend/onednn/kernels/copies.hpp>
#include <dagweft/backend/onednn/kernels/panel_product.hpp>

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

/// For a matrix whose rows run along the summed axis. In bf16 they become half as long.
void pack_along(Factor factor, const Stretches& rows, const float* source, float* target);
/// For a matrix whose columns do. In bf16 its rows become half as many.
void pack_across(Factor factor, const Stretches& rows, const float* source, float* target);

}  // namespace dagweft::onednn
