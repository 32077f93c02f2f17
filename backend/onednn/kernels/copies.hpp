#pragma once

#include <cstdint>

namespace dagweft::onednn {

/// Stretches of `length` elements, that are `stride` apart on each side.
struct Stretches {
  int64_t count;
  int64_t length;
  int64_t source_stride;
  int64_t target_stride;
};

void copy_stretches(const Stretches& stretches, const float* source, float* target);

/// A `gather` along the middle axis of [outer, length, inner], by indices [outer, picks, inner].
struct Picks {
  int64_t outer;
  int64_t length;
  int64_t picks;
  int64_t inner;
};

// Both pass over indices that are out of range.
void gather(const Picks& picks, const float* x, const int32_t* indices, float* y);
void scatter_add(const Picks& picks, const float* g, const int32_t* indices, float* x_grad);

}  // namespace dagweft::onednn
