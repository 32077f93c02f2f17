#include <cstring>
#include <utility>

#include <fmt/format.h>

#include <dagweft/data/files.hpp>
#include <dagweft/data/images/decoders.hpp>
#include <dagweft/support/file.hpp>

namespace dagweft {
namespace {

/// From 1 (upright) to 8, as the first directory of EXIF's TIFF structure gives it.
uint64_t exif_orientation(std::string_view tiff) {
  constexpr uint64_t orientation_tag = 0x112;
  const auto number = [&](uint64_t at, size_t size) -> uint64_t {
    if (at + size > tiff.size()) return 0;
    return (tiff.starts_with("II") ? little_endian : big_endian)(tiff.substr(at, size));
  };
  const uint64_t directory = number(4, 4);
  for (uint64_t entry = 0; entry < number(directory, 2); ++entry) {
    const uint64_t at = directory + 2 + 12 * entry;
    const bool is_long = number(at + 2, 2) == 4;
    if (number(at, 2) == orientation_tag) return number(at + 8, is_long ? 4 : 2);
  }
  return 1;
}

}  // namespace

Error damaged_image(const std::string& name, std::string_view cause) {
  return Error(fmt::format("cannot decode the image {}: {}", name, cause));
}

void require_image_size(const std::string& name, int64_t height, int64_t width) {
  if (height * width <= max_image_pixels) return;
  throw damaged_image(name, fmt::format("{} by {} is more than the limit of {} pixels", width,
                                        height, max_image_pixels));
}

void require_enough_bytes(const std::string& name, size_t file_size, int64_t least) {
  if (std::cmp_less(file_size, least)) throw damaged_image(name, "the file is cut short");
}

void allocate(Picture& picture) {
  picture.bytes.resize(picture.height * picture.width * picture.channels * picture.depth);
}

Picture turned_upright(Picture picture, std::string_view exif) {
  const uint64_t orientation = exif_orientation(exif);
  if (orientation < 2 || orientation > 8) return picture;
  const bool transposed = orientation >= 5;
  const bool from_bottom =
      orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  const bool from_right = orientation == 2 || orientation == 3 || orientation >= 7;
  Picture upright = picture;
  if (transposed) std::swap(upright.height, upright.width);
  const int64_t pixel = picture.channels * picture.depth;
  for (int64_t y = 0; y < upright.height; ++y) {
    for (int64_t x = 0; x < upright.width; ++x) {
      int64_t row = transposed ? x : y;
      int64_t column = transposed ? y : x;
      if (from_bottom) row = picture.height - 1 - row;
      if (from_right) column = picture.width - 1 - column;
      std::memcpy(&upright.bytes[(y * upright.width + x) * pixel],
                  &picture.bytes[(row * picture.width + column) * pixel], pixel);
    }
  }
  return upright;
}

Picture decode_picture(const std::filesystem::path& file, int64_t least_side, PngValues values) {
  const std::string bytes = read_file(file);
  if (bytes.starts_with(jpeg_magic)) return decode_jpeg(file, bytes, least_side);
  if (bytes.starts_with(png_magic)) return decode_png(file, bytes, values);
  throw damaged_image(file, bytes.empty() ? "the file is empty" : "it is neither JPEG nor PNG");
}

}  // namespace dagweft
