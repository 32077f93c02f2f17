#pragma once

#include <dagweft/data/images/picture.hpp>
#include <dagweft/support/diagnostic.hpp>

// The decoder of each format, and what they share. `name` is the file's, for messages.

namespace dagweft {

Picture decode_jpeg(const std::string& name, std::string_view file, int64_t least_side);
Picture decode_png(const std::string& name, std::string_view file, PixelValues values);
Picture decode_webp(const std::string& name, std::string_view file, PixelValues values);
Picture decode_tiff(const std::string& name, std::string_view file, PixelValues values);
Picture decode_bmp(const std::string& name, std::string_view file, PixelValues values);

Error damaged_image(const std::string& name, std::string_view cause);
void require_image_size(const std::string& name, int64_t height, int64_t width);
/// Refuses, before any memory is spent on it, a header that claims more than the file can hold.
void require_enough_bytes(const std::string& name, size_t file_size, int64_t least);
/// `parts` is what the file has `count` of, such as "pages".
void require_one_picture(const std::string& name, int64_t count, std::string_view parts);
void allocate(Picture& picture);

/// From a row of values of 1, 2, 4 or 8 bits, the first of which is in the highest bits.
inline uint8_t packed_value(const uint8_t* row, int64_t index, int64_t bits) {
  return row[index * bits / 8] >> (8 - bits - index * bits % 8) & ((1 << bits) - 1);
}

/// Turns a picture of indices into the `values` that are asked for.
void apply_palette(const std::string& name, Picture& picture, PixelValues values);

/// What may stand before EXIF's TIFF structure.
inline constexpr std::string_view exif_signature("Exif\0\0", 6);
/// From 1 (upright) to 8, as the first directory of that structure gives it. It may be empty.
uint64_t exif_orientation(std::string_view tiff);
Picture turned_upright(Picture picture, uint64_t orientation);

}  // namespace dagweft
