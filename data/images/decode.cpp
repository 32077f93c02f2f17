#include <algorithm>
#include <cstring>
#include <ranges>
#include <utility>

#include <fmt/format.h>

#include <dagweft/data/files.hpp>
#include <dagweft/data/images/decoders.hpp>
#include <dagweft/support/file.hpp>

namespace dagweft {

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

Error damaged_image(const std::string& name, std::string_view cause) {
  return Error(fmt::format("cannot decode the image {}: {}", name, cause));
}

void require_image_size(const std::string& name, int64_t height, int64_t width) {
  if (height < 1 || width < 1) throw damaged_image(name, "it has no pixels");
  if (height <= max_image_pixels / width) return;
  throw damaged_image(name, fmt::format("{} by {} is more than the limit of {} pixels", width,
                                        height, max_image_pixels));
}

void require_enough_bytes(const std::string& name, size_t file_size, int64_t least) {
  if (std::cmp_less(file_size, least)) throw damaged_image(name, "the file is cut short");
}

void require_one_picture(const std::string& name, int64_t count, std::string_view parts) {
  if (count <= 1) return;
  throw damaged_image(name,
                      fmt::format("it has {} {}, and a file must be one picture", count, parts));
}

void allocate(Picture& picture) {
  picture.bytes.resize(picture.height * picture.width * picture.channels * picture.depth);
}

void apply_palette(const std::string& name, Picture& picture, PixelValues values) {
  constexpr int64_t grey_step = 0x010101;
  const std::vector<int64_t>& palette = picture.palette;
  if (std::ranges::max(picture.bytes) >= palette.size())
    throw damaged_image(name, "a pixel has no colour in its palette");
  // This is how BMP stores plain grey.
  const auto ramp = std::views::iota(int64_t{0}, std::ssize(palette));
  if (std::ranges::all_of(ramp, [&](int64_t at) { return palette[at] == at * grey_step; }))
    return picture.palette.clear();
  if (values == PixelValues::stored) return;
  const auto is_grey = [](int64_t colour) { return colour % grey_step == 0; };
  const std::vector<uint8_t> indices = std::exchange(picture.bytes, {});
  picture.channels = std::ranges::all_of(palette, is_grey) ? 1 : 3;
  allocate(picture);
  uint8_t* out = picture.bytes.data();
  for (const uint8_t index : indices) {
    for (int64_t byte = picture.channels; byte-- > 0;) *out++ = palette[index] >> 8 * byte;
  }
}

Picture turned_upright(Picture picture, uint64_t orientation) {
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

Picture decode_picture(const std::filesystem::path& file, int64_t least_side, PixelValues values) {
  using namespace std::string_view_literals;
  const std::string bytes = read_file(file);
  if (bytes.starts_with(jpeg_magic)) return decode_jpeg(file, bytes, least_side);
  if (bytes.starts_with(png_magic)) return decode_png(file, bytes, values);
  if (bytes.starts_with("RIFF") && bytes.size() >= 12 && bytes.substr(8, 4) == "WEBP")
    return decode_webp(file, bytes, values);
  for (const std::string_view magic : {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv}) {
    if (bytes.starts_with(magic)) return decode_tiff(file, bytes, values);
  }
  if (bytes.starts_with("BM")) return decode_bmp(file, bytes, values);
  if (bytes.empty()) throw damaged_image(file, "the file is empty");
  throw damaged_image(file, fmt::format("it is not {}", image_formats));
}

}  // namespace dagweft
