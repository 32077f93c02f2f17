#pragma once

#include <cstdint>

namespace dagweft::onednn {

/// Rounds each value to the nearest bfloat16.
void convert_to_bf16(const float* values, int64_t count, void* result);

}  // namespace dagweft::onednn
