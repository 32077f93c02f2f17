#include <dagweft/data/media_names.hpp>

#include <set>

#include <dagweft/data/files.hpp>

namespace dagweft {

std::optional<FittedColumn::Kind> media_kind(const std::filesystem::path& file) {
  static const std::set<std::string> images = {
      ".avif", ".bmp",  ".gif", ".heic", ".heif", ".jfif", ".jp2", ".jpe",  ".jxl", ".pbm",
      ".pnm",  ".jpeg", ".jpg", ".pgm",  ".png",  ".ppm",  ".tif", ".tiff", ".webp"};
  static const std::set<std::string> sounds = {".aac",  ".aif", ".aiff", ".amr", ".caf",
                                               ".flac", ".m4a", ".mp3",  ".oga", ".ogg",
                                               ".opus", ".wav", ".wave", ".wma"};
  const std::string extension = format_extension(file);
  if (images.contains(extension)) return FittedColumn::Kind::image;
  if (sounds.contains(extension)) return FittedColumn::Kind::sound;
  return std::nullopt;
}

}  // namespace dagweft
