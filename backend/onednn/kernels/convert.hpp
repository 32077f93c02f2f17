#pragma once

#include <cstdint>

#include <dagweft/backend/onednn/kernels/copies.hpp>
#include <dagweft/ir/types.hpp>

// Between elements in memory and lanes of 32 bits, where a bool is an int32 of 0 or 1 and a
// bfloat16 is a float.

namespace dagweft::onednn {

/// The elements within each stretch are `stride` apart.
void widen(DType dtype, const Stretches& stretches, int64_t stride, const void* elements,
           float* lanes);
/// Rounds a float to the nearest bfloat16.
void narrow(DType dtype, const float* lanes, int64_t count, void* elements);

}  // namespace dagweft::onednn
