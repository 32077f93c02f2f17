#pragma once

#include <cstdint>

namespace dagweft {

/// Fills up the labels of CTC where no lengths tell how many there are, as in transformers.
inline constexpr int32_t ctc_padding = -100;

}  // namespace dagweft
