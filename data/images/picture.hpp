#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace dagweft {

inline constexpr int64_t max_image_pixels = int64_t{1} << 28;
inline constexpr std::string_view image_formats = "JPEG, PNG, WebP, TIFF or BMP";
inline constexpr std::string_view jpeg_magic = "\xff\xd8";
inline constexpr std::string_view png_magic = "\x89PNG";

/// An image with its channels interleaved: grey, grey and alpha, RGB, or RGB and alpha.
struct Picture {
  int64_t height = 0;
  int64_t width = 0;
  int64_t channels = 0;
  int64_t depth = 1;  ///< The bytes in a value: 1, or 2 in the processor's order.
  std::vector<uint8_t> bytes;
  std::vector<int64_t> palette;  ///< Its file's colours, as 0xRRGGBB; empty if it has none.
  bool is_lossy = false;         ///< Its file keeps values only roughly.
};

enum class PixelValues {
  colours,
  stored,  ///< A palette's indices, and grey of under 8 bits, stay the numbers that they are.
  none,    ///< The file is only checked: by its structure if that shows it to be whole.
};

/// Decodes a file in one of `image_formats`, whatever its name, and turns it upright as it says.
/// A JPEG may come smaller, which is faster, but no side below `least_side` if that is above 0.
/// Throws an Error that names the file.
Picture decode_picture(const std::filesystem::path& file, int64_t least_side = 0,
                       PixelValues values = PixelValues::colours);

/// Throws an Error that lists the files that are empty, cut short, animated or in another format.
/// It decodes few of them, so damage within shows later.
void require_whole_pictures(const std::vector<std::string>& files, int threads);

/// Part of a picture, in pixels.
struct Region {
  double top;
  double left;
  double height;
  double width;
};

enum class Interpolation { bilinear, bicubic };

/// That region at another size, as planes of [channels, height, width] at the picture's depth.
/// It is smoothed as it shrinks. Unless four channels are asked for, what is transparent is white.
std::vector<uint8_t> resampled_planes(const Picture& picture, const Region& region,
                                      int64_t channels, int64_t height, int64_t width,
                                      Interpolation filter = Interpolation::bilinear);

}  // namespace dagweft
