#pragma once

#include <cstdint>

#include <dagweft/backend/onednn/kernels/panels.hpp>

// The softmax between attention's two matmuls. Its scores are a column of vectors, one for each
// key, and each lane is a softmax of its own. So no sum runs across lanes, and no length leaves a
// partial vector.

namespace dagweft::onednn {

/// Drops each weight whose draw is under `p`, and scales up the rest.
struct WeightDropout {
  float p = 0;
  float boost = 1;
  uint64_t key = 0;
  LaneOffsets places;  ///< Of each lane's first draw. Each later key takes the next one.
};

struct ScoreColumn {
  int64_t keys;
  int64_t stride;  ///< From one key's vector to the next.
  float scale;
  int64_t first_sees;           ///< How many keys the first lane sees.
  bool sees_more;               ///< Each later lane sees one more.
  const float* mask = nullptr;  ///< Vectors that are added to the scores; null for none.
  int64_t mask_stride = 0;
  WeightDropout dropout;
};

/// Turns scores into `dropout(softmax(scale * scores + mask))`. A lane that sees no key gets zeros.
void masked_softmax(const ScoreColumn& column, float* scores);

/// Does the same, and turns the gradient of that result into the gradient of the scores, in place.
void masked_softmax_backward(const ScoreColumn& column, float* scores, float* gradient);

}  // namespace dagweft::onednn
