#pragma once

#include <dagweft/data/images/masks.hpp>

namespace dagweft {

/// A PNG file of a mask that has that many classes, spelt in that style.
std::string encode_mask(const Mask& mask, int64_t classes, const MaskStyle& style);

}  // namespace dagweft
