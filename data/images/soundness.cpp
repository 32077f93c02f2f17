#include <array>
#include <fstream>

#include <dagweft/data/decoded_files.hpp>
#include <dagweft/data/images/picture.hpp>

namespace dagweft {
namespace {

/// Whether it is a JPEG file, or a PNG file that does not start as an animation, with its last
/// bytes.
bool starts_and_ends_well(const std::string& file) {
  std::array<char, 512> head{};
  std::array<char, 8> tail{};
  std::ifstream in(file, std::ios::binary);
  in.read(head.data(), head.size()).clear();
  in.seekg(-std::ssize(tail), std::ios::end).read(tail.data(), tail.size());
  const std::string_view start(head.data(), head.size());
  const std::string_view end(tail.data(), tail.size());
  return (start.starts_with(jpeg_magic) && end.ends_with("\xff\xd9")) ||
         (start.starts_with(png_magic) && end.starts_with("IEND") &&
          start.find("acTL") == std::string_view::npos);
}

}  // namespace

void require_whole_pictures(const std::vector<std::string>& files, int threads) {
  check_each_file(std::ssize(files), "images", image_formats, threads, [&](int64_t index) {
    if (!starts_and_ends_well(files[index])) decode_picture(files[index], 1, PixelValues::none);
  });
}

}  // namespace dagweft
