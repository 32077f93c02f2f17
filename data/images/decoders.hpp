#pragma once

#include <dagweft/data/images/picture.hpp>
#include <dagweft/support/diagnostic.hpp>

// The decoder of each format, and what they share. `name` is the file's, for messages.

namespace dagweft {

Picture decode_jpeg(const std::string& name, std::string_view file, int64_t least_side);
Picture decode_png(const std::string& name, std::string_view file, PngValues values);

Error damaged_image(const std::string& name, std::string_view cause);
void require_image_size(const std::string& name, int64_t height, int64_t width);
/// Refuses, before any memory is spent on it, a header that claims more than the file can hold.
void require_enough_bytes(const std::string& name, size_t file_size, int64_t least);
void allocate(Picture& picture);
/// `exif` is its TIFF structure, and may be empty.
Picture turned_upright(Picture picture, std::string_view exif);

}  // namespace dagweft
