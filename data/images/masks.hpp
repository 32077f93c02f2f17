#pragma once

#include <dagweft/data/images/picture.hpp>
#include <dagweft/data/input_spec.hpp>

namespace dagweft {

/// An image whose pixels are whole numbers, such as classes.
struct Mask {
  int64_t height = 0;
  int64_t width = 0;
  std::vector<uint16_t> values;
};

/// Whether a float input's files are masks of yes and no, and not pictures. Decide this once, on
/// the training source. A target's masks may spell yes as 1 or as white; a feature's only as 1.
bool are_binary_masks(const InputSpec& input, const std::vector<std::string>& files, int threads);

inline bool are_masks_for(const InputSpec& input, const FittedInput& learnt) {
  return learnt.mask || input.dtype != DType::float32;
}

/// How a target's masks are spelt, by the first files that show it.
MaskStyle mask_style_of(const InputSpec& target, const std::vector<std::string>& files);

/// Throws an Error if a float target's files are mostly so dark that they must hold indices.
void require_visible_pictures(const InputSpec& target, const std::vector<std::string>& files,
                              int threads);

/// A file's grey values or palette indices; 0 and 1 for an input that takes only those.
/// Throws an Error that names the file and the pixel if a value does not fit the input.
Mask decode_mask(const InputSpec& input, const std::string& file);

/// That region at another size, by the nearest pixel.
std::vector<uint16_t> resampled_mask(const Mask& mask, const Region& region, int64_t height,
                                     int64_t width);

}  // namespace dagweft
