#pragma once

#include <cstdint>

// The matmul within attention and recurrences. Its operands are small, and already lie as the
// registers want them, so a call has nothing to copy or to set up.

namespace dagweft::onednn {

/// The 32-bit words in a vector, on the instruction set in use.
int64_t vector_lanes();

/// What an element of the left operand is. The right one is always read a vector at a time.
enum class Factor {
  f32,
  /// A word holds two neighbours along the summed axis, in both operands. Needs native bf16.
  bf16_pair,
  /// A whole vector, so that each lane computes a product of its own.
  vector,
};

/// Equally spaced cache lines.
struct Lines {
  const float* first;
  int64_t stride;
  int64_t count;
};

/// `c = a * b`. All lengths and strides count words.
struct PanelProduct {
  struct Left {
    const float* first;
    int64_t row_stride;
    int64_t depth_stride;
  };
  /// Its rows must be readable up to a whole vector.
  struct Right {
    const float* first;
    int64_t depth_stride;
    int64_t vector_stride = 0;  ///< Only for `Factor::vector`. Otherwise vectors are contiguous.
  };
  struct Result {
    float* first;
    int64_t row_stride;
  };

  Factor factor;
  int64_t rows;
  int64_t depth;
  int64_t columns;
  Left a;
  Right b;
  Result c;
  bool accumulate = false;
  /// What to prefetch, a line at each step of the summed axis, so that it arrives at no cost. The
  /// list ends with a count of 0.
  const Lines* ahead = nullptr;
};

void multiply_panels(const PanelProduct& product);

}  // namespace dagweft::onednn
