#pragma once

#include <cstdint>

#include <dagweft/ir/types.hpp>

namespace dagweft::onednn {

/// Which `count` of a row's `length` elements come first. The sort is stable, and NaN is the
/// largest value.
struct Ordering {
  int64_t length;
  int64_t count;
  DType dtype;
  bool descending;

  int64_t scratch_bytes() const;
};

/// `x` holds the bits of each element, and `places` gets `count` indices for each row.
void argsort_rows(const Ordering& ordering, int64_t rows, const int32_t* x, int32_t* places,
                  void* scratch);

}  // namespace dagweft::onednn
