#include <dagweft/data/images/mask_files.hpp>

#include <algorithm>

#include <fmt/format.h>
#include <png.h>

namespace dagweft {
namespace {

/// As red, green and blue. Values that the palette lacks are their own grey.
std::vector<uint8_t> colour_map(const std::vector<int64_t>& palette, int64_t values) {
  std::vector<uint8_t> map;
  for (int64_t value = 0; value < std::max(values, std::ssize(palette)); ++value) {
    for (const int shift : {16, 8, 0})
      map.push_back(value < std::ssize(palette) ? palette[value] >> shift : value);
  }
  return map;
}

template <class Level>
std::string png_of(const Mask& mask, int64_t yes, png_uint_32 format,
                   const std::vector<uint8_t>& colours = {}) {
  std::vector<Level> levels(mask.values.size());
  std::ranges::transform(mask.values, levels.begin(), [=](uint16_t value) { return value * yes; });
  png_image image{.version = PNG_IMAGE_VERSION,
                  .width = static_cast<png_uint_32>(mask.width),
                  .height = static_cast<png_uint_32>(mask.height),
                  .format = format,
                  .flags = PNG_IMAGE_FLAG_FAST,
                  .colormap_entries = static_cast<png_uint_32>(colours.size() / 3)};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string file(size, '\0');
  if (!png_image_write_to_memory(&image, file.data(), &size, 0, levels.data(), 0, colours.data()))
    throw Error(fmt::format("cannot encode a mask: {}", image.message));
  file.resize(size);
  return file;
}

}  // namespace

std::string encode_mask(const Mask& mask, int64_t classes, const MaskStyle& style) {
  const int64_t yes = classes == 2 ? style.yes : 1;
  const int64_t values = (classes - 1) * yes + 1;
  if (values > UINT8_MAX + 1) return png_of<uint16_t>(mask, yes, PNG_FORMAT_LINEAR_Y);
  if (style.palette.empty()) return png_of<uint8_t>(mask, yes, PNG_FORMAT_GRAY);
  return png_of<uint8_t>(mask, yes, PNG_FORMAT_RGB_COLORMAP, colour_map(style.palette, values));
}

}  // namespace dagweft
