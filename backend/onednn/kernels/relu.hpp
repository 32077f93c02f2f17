#pragma once

#include <cstdint>

namespace dagweft::onednn {

/// On `rows` runs of `length` elements, which start `stride` apart. A NaN stays.
void relu_in_place(float* values, int64_t rows, int64_t length, int64_t stride);

}  // namespace dagweft::onednn
