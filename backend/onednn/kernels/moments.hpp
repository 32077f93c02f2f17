#pragma once

#include <dagweft/backend/onednn/kernels/rows.hpp>

namespace dagweft::onednn {

/// The means and variances of columns over the rows seen so far. They merge by Chan's parallel
/// formula, so a batch's statistics do not depend on how it was sliced, and a large mean loses no
/// precision.
struct Moments {
  float* mean;
  float* variance;
};

/// Of one dense matrix.
void measure_columns(RowShape shape, const float* x, Moments result);

/// Adds `part`, which covers `share` of the rows that the two cover together, to `whole`.
void merge_moments(int64_t width, float share, Moments part, Moments whole);

}  // namespace dagweft::onednn
