#pragma once

#include <dagweft/data/input_spec.hpp>
#include <dagweft/data/samples.hpp>

// A picture may come as 0 to 255 or as 0 to 1. A run has one scale, and these functions refuse data
// that is not clearly on it. `source` names that data in messages.

namespace dagweft {

/// Of every `step`th row of float32 samples; `unknown` if all values are 0.
ValueRange range_of(const Samples& samples, int64_t rows, int64_t step = 1);

/// For data that is not of 8 bits, where training had pixels that were.
void require_scale_of_pixels(const std::string& source, const InputSpec& input, ValueRange given);

/// For image files, which are always 0 to 1.
void require_scale_of_images(const std::string& source, const InputSpec& input,
                             const FittedInput& fitted);

/// What is known of an array of 8 bits.
struct ByteArray {
  bool has_images;  ///< Its samples have two axes or more.
  bool is_idx;
  bool has_only_flags;
};

/// Whether its values are to be divided by 255.
bool reads_as_pixels(const std::string& source, const InputSpec& input, const FittedInput& fitted,
                     ByteArray array);

}  // namespace dagweft
