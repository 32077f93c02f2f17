#pragma once

#include <bit>
#include <cstdint>

// The two floats of 16 bits that files hold.

namespace dagweft {

struct Half {
  uint16_t bits;

  explicit operator float() const {
    // With its fields in a float's places, a half is off only by the difference of the biases.
    const uint32_t magnitude = (bits & 0x7fffU) << 13;
    float value = std::bit_cast<float>(magnitude) * 0x1p112F;
    if ((bits & 0x7c00U) == 0) value = static_cast<float>(bits & 0x3ffU) * 0x1p-24F;
    if ((bits & 0x7c00U) == 0x7c00U) value = std::bit_cast<float>(magnitude | 0x7f800000U);
    return bits & 0x8000U ? -value : value;
  }
};

struct BrainFloat {
  uint16_t bits;

  explicit operator float() const { return std::bit_cast<float>(uint32_t{bits} << 16); }
};

}  // namespace dagweft
