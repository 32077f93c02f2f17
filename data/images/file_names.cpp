#include <dagweft/data/images/file_names.hpp>

#include <set>

#include <dagweft/data/files.hpp>

namespace dagweft {

bool is_image_name(const std::filesystem::path& file) {
  static const std::set<std::string> extensions = {
      ".avif", ".bmp",  ".gif", ".heic", ".heif", ".jfif", ".jp2", ".jpe",  ".jxl", ".pbm",
      ".pnm",  ".jpeg", ".jpg", ".pgm",  ".png",  ".ppm",  ".tif", ".tiff", ".webp"};
  return extensions.contains(format_extension(file));
}

}  // namespace dagweft
