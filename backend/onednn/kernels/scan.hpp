#pragma once

#include <cstdint>

#include <dagweft/ir/types.hpp>

namespace dagweft::onednn {

/// Sums that run along the middle axis of [outer, length, inner], in its first `columns` columns.
struct Scan {
  int64_t outer;
  int64_t length;
  int64_t inner;
  int64_t columns;
  bool reverse;
};

/// Floats are summed in double precision, since a long sum would otherwise drift.
void running_sum(const Scan& scan, DType dtype, const void* x, void* y);

}  // namespace dagweft::onednn
