#pragma once

#include <dagweft/backend/onednn/kernels/rows.hpp>

// The softmax between attention's two matmuls, on one head's scores, which have a row for each
// query.

namespace dagweft::onednn {

struct ScoreMask {
  const float* values = nullptr;  ///< Added to the scores; null for none.
  int64_t query_stride = 0;
  bool per_key = true;
  int64_t first_sees;  ///< How many keys the first query sees. Each later one sees one more.
};

/// Turns scores into `softmax(scale * scores + mask)`. A query that sees no key gets zeros.
void masked_softmax(RowShape shape, float scale, const ScoreMask& mask, float* scores);

/// The VJP: turns the gradient of the softmax's `weights` into that of the scores, in place.
void masked_softmax_backward(RowShape shape, float scale, const float* weights, float* gradient);

}  // namespace dagweft::onednn
