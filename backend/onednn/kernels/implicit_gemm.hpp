#pragma once

#include <cstdint>
#include <span>

namespace dagweft::onednn {

/// `c = a * b`, where `a` is never laid out as a matrix: its element (row, step) lies at the sum of
/// two offsets. With the offsets of windows and of taps, that is a convolution without im2col.
struct ImplicitGemm {
  const float* a;
  std::span<const int64_t> rows;
  std::span<const int64_t> steps;
  const float* b;  ///< [steps, columns]
  float* c;        ///< [rows, columns]
  int64_t columns;
  /// What the sums start from, unless it is null: a bias with a stride of 0, or `c` itself.
  const float* start = nullptr;
  int64_t start_stride = 0;
  bool relu = false;
  int64_t stride = columns;  ///< Between the rows of `b`, and of `c`.
};

void implicit_gemm(const ImplicitGemm& product);

}  // namespace dagweft::onednn
