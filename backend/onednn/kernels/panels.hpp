#pragma once

#include <algorithm>
#include <array>

#include <dagweft/backend/backend.hpp>
#include <dagweft/backend/onednn/kernels/gemm_packing.hpp>
#include <dagweft/backend/onednn/kernels/panel_product.hpp>

// Copies matrices into the forms that `multiply_panels` reads.

namespace dagweft::onednn {

inline Factor factor_of(Precision precision) {
  return precision == Precision::bf16 ? Factor::bf16_pair : Factor::f32;
}

/// The words that hold that many numbers along the summed axis.
inline int64_t words_of(Factor factor, int64_t depth) {
  return factor == Factor::bf16_pair ? (depth + 1) / 2 : depth;
}

/// The stride for rows of that many words. It is an odd number of vectors, so that a column falls
/// into every set of the cache.
inline int64_t staggered(int64_t words) {
  const int64_t lanes = vector_lanes();
  return ((words + lanes - 1) / lanes | 1) * lanes;
}

/// For each lane of a vector, where its numbers start in an array. Lanes may share a start.
using LaneOffsets = std::array<int64_t, 16>;

/// A row in each lane. If there are too few rows, the last is repeated.
inline LaneOffsets row_offsets(int64_t rows, int64_t stride) {
  LaneOffsets offsets;
  for (int64_t lane = 0; lane < std::ssize(offsets); ++lane)
    offsets[lane] = std::min(lane, rows - 1) * stride;
  return offsets;
}

/// `count` runs of `length` contiguous words from each lane's start, and the vectors that hold one
/// word from every lane.
struct LaneRuns {
  int64_t count;
  int64_t length;
  int64_t run_stride;
  int64_t vector_stride;
};

/// A transposition: the vectors follow each other by words, and then by runs.
void gather_lanes(const LaneRuns& runs, const LaneOffsets& offsets, const float* array,
                  float* vectors);
void scatter_lanes(const LaneRuns& runs, const LaneOffsets& offsets, const float* vectors,
                   float* array);

}  // namespace dagweft::onednn
