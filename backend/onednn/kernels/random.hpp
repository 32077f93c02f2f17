#pragma once

#include <cstdint>

namespace dagweft::onednn {

/// `random_uniform(key, first)`, `random_uniform(key, first + stride)`, ...
void fill_uniform(uint64_t key, int64_t first, int64_t stride, int64_t count, float* result);

}  // namespace dagweft::onednn
