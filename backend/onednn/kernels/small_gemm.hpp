#pragma once

#include <cstdint>

namespace dagweft::onednn {

/// A small matmul that reads `a` in place, with any strides, such as those of overlapping windows.
struct SmallGemm {
  int64_t m;
  int64_t k;
  int64_t n;
  int64_t a_row_stride;
  int64_t a_column_stride;
  int64_t b_row_stride;
  int64_t c_row_stride;
};

/// `c = start + a * b`, where `start` is null for zeros, or has rows that are `start_stride` apart.
void small_gemm(const SmallGemm& product, const float* a, const float* b, const float* start,
                int64_t start_stride, float* c);

}  // namespace dagweft::onednn
