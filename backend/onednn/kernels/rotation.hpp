#pragma once

#include <cstdint>

namespace dagweft::onednn {

/// Contiguous rows whose first `2 * pairs` elements turn.
struct Rotation {
  int64_t rows;
  int64_t width;
  int64_t pairs;
  int64_t angle_stride;  ///< From one row's cosines and sines to the next's.
  bool interleaved;
};

void rotate_pairs(const Rotation& rotation, const float* x, const float* cosines,
                  const float* sines, float* y);

}  // namespace dagweft::onednn
