#pragma once

#include <cstdint>

#include <dagweft/backend/onednn/kernels/copies.hpp>

namespace dagweft::onednn {

/// Rounds each value to the nearest bfloat16.
void convert_to_bf16(const float* values, int64_t count, void* result);

// In a loop's tile, a bool is an int32 of 0 or 1, held as the bits of a float.

/// The bools within each stretch are `stride` apart.
void widen_bools(const Stretches& stretches, int64_t stride, const uint8_t* bools, float* tile);
void narrow_to_bools(const float* tile, int64_t count, uint8_t* bools);

}  // namespace dagweft::onednn
