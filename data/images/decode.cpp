#include <csetjmp>
#include <cstring>
#include <utility>

#include <fmt/format.h>
#include <png.h>
#include <turbojpeg.h>

#include <dagweft/data/files.hpp>
#include <dagweft/data/images/picture.hpp>
#include <dagweft/ir/diagnostic.hpp>
#include <dagweft/ir/file.hpp>

namespace dagweft {
namespace {

Error damaged_image(const std::string& name, std::string_view cause) {
  return Error(fmt::format("cannot decode the image {}: {}", name, cause));
}

void require_image_size(const std::string& name, int64_t height, int64_t width) {
  if (height * width <= max_image_pixels) return;
  throw damaged_image(name, fmt::format("{} by {} is more than the limit of {} pixels", width,
                                        height, max_image_pixels));
}

/// Refuses, before any memory is spent on it, a header that claims more than the file can hold.
void require_enough_bytes(const std::string& name, size_t file_size, int64_t least) {
  if (std::cmp_less(file_size, least)) throw damaged_image(name, "the file is cut short");
}

void allocate(Picture& picture) {
  picture.bytes.resize(picture.height * picture.width * picture.channels * picture.depth);
}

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
    if (number(at, 2) == orientation_tag) return number(at + 8, 2);
  }
  return 1;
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

std::string_view jpeg_exif(std::string_view file) {
  constexpr std::string_view signature("Exif\0\0", 6);
  constexpr char start_of_scan = '\xda';
  for (size_t at = 2;
       at + 4 <= file.size() && file[at] == '\xff' && file[at + 1] != start_of_scan;) {
    const size_t length = big_endian(file.substr(at + 2, 2));
    const std::string_view segment = file.substr(at + 4, length - 2);
    if (segment.starts_with(signature)) return segment.substr(signature.size());
    at += 2 + length;
  }
  return {};
}

/// JPEG stores the inks inverted, so each colour is its ink times the black.
void cmyk_to_rgb(Picture& picture) {
  for (int64_t pixel = 0; pixel < picture.height * picture.width; ++pixel) {
    const int black = picture.bytes[pixel * 4 + 3];
    for (int64_t ink = 0; ink < 3; ++ink) {
      picture.bytes[pixel * 3 + ink] = (picture.bytes[pixel * 4 + ink] * black + 127) / 255;
    }
  }
  picture.channels = 3;
  allocate(picture);
}

Picture decode_jpeg(const std::string& name, std::string_view file, int64_t least_side) {
  const std::unique_ptr<void, void (*)(tjhandle)> owner(tj3Init(TJINIT_DECOMPRESS), tj3Destroy);
  tjhandle decoder = owner.get();
  const auto check = [&](int status) {
    // Stray bytes between segments are common, and harm no pixel.
    const std::string_view cause = status == 0 ? "" : tj3GetErrorStr(decoder);
    const bool harmless = tj3GetErrorCode(decoder) == TJERR_WARNING &&
                          cause.find("extraneous") != std::string_view::npos;
    if (status != 0 && !harmless) throw damaged_image(name, cause);
  };
  const auto* data = reinterpret_cast<const unsigned char*>(file.data());
  tj3Set(decoder, TJPARAM_SCANLIMIT, 500);
  check(tj3DecompressHeader(decoder, data, file.size()));
  const int height = tj3Get(decoder, TJPARAM_JPEGHEIGHT);
  const int width = tj3Get(decoder, TJPARAM_JPEGWIDTH);
  if (height < 1 || width < 1) throw damaged_image(name, "it holds no image");
  require_image_size(name, height, width);
  if (tj3Get(decoder, TJPARAM_ARITHMETIC) == 0) {
    // Huffman's code spends at least a bit on each block of 8 by 8.
    require_enough_bytes(name, file.size(), int64_t{height} * width / 64 / 8);
  }

  tjscalingfactor scale{1, 1};
  while (least_side > 0 && scale.denom < 8 &&
         std::min(height, width) / (2 * scale.denom) >= least_side) {
    scale.denom *= 2;
  }
  check(tj3SetScalingFactor(decoder, scale));
  const int colours = tj3Get(decoder, TJPARAM_COLORSPACE);
  const bool is_cmyk = colours == TJCS_CMYK || colours == TJCS_YCCK;
  const int format = is_cmyk ? TJPF_CMYK : (colours == TJCS_GRAY ? TJPF_GRAY : TJPF_RGB);
  Picture picture{TJSCALED(height, scale), TJSCALED(width, scale), tjPixelSize[format]};
  allocate(picture);
  check(tj3Decompress8(decoder, data, file.size(), picture.bytes.data(), 0, format));
  if (is_cmyk) cmyk_to_rgb(picture);
  return turned_upright(std::move(picture), jpeg_exif(file));
}

class PngDecoder {
 public:
  PngDecoder(std::string name, std::string_view file) : name_(std::move(name)), rest_(file) {}
  PngDecoder(const PngDecoder&) = delete;
  PngDecoder& operator=(const PngDecoder&) = delete;
  ~PngDecoder() { png_destroy_read_struct(&png_, &info_, nullptr); }

  Picture decode() {
    // libpng reports a fault by jumping here, past frames that hold nothing to destroy.
    if (setjmp(png_jmpbuf(png_))) throw damaged_image(name_, fault_);
    read_pixels();
    png_uint_32 size = 0;
    png_bytep exif = nullptr;
    png_get_eXIf_1(png_, info_, &size, &exif);
    return turned_upright(std::move(picture_), {reinterpret_cast<const char*>(exif), size});
  }

 private:
  void read_pixels() {
    png_set_read_fn(png_, this, supply);
    // Texts and colour profiles are of no use here, and may unpack to gigabytes.
    png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_AS_DEFAULT,
                                reinterpret_cast<png_const_bytep>("eXIf"), 1);
    png_read_info(png_, info_);
    picture_.height = png_get_image_height(png_, info_);
    picture_.width = png_get_image_width(png_, info_);
    require_image_size(name_, picture_.height, picture_.width);
    const int64_t stored_bytes = picture_.height * png_get_rowbytes(png_, info_);
    require_enough_bytes(name_, rest_.size(), stored_bytes / best_deflate_ratio);
    png_set_expand(png_);
    png_set_swap(png_);
    const int passes = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);
    picture_.channels = png_get_channels(png_, info_);
    picture_.depth = png_get_bit_depth(png_, info_) / 8;
    allocate(picture_);
    for (int64_t row = 0; row < passes * picture_.height; ++row) {
      png_read_row(png_, &picture_.bytes[row % picture_.height * png_get_rowbytes(png_, info_)],
                   nullptr);
    }
    png_read_end(png_, info_);
  }

  static void supply(png_structp png, png_bytep out, size_t count) {
    std::string_view& rest = static_cast<PngDecoder*>(png_get_io_ptr(png))->rest_;
    if (count > rest.size()) png_error(png, "the file is cut short");
    std::memcpy(out, rest.data(), count);
    rest.remove_prefix(count);
  }

  static void fail(png_structp png, const char* cause) {
    static_cast<PngDecoder*>(png_get_error_ptr(png))->fault_ = cause;
    png_longjmp(png, 1);
  }

  std::string name_;
  std::string_view rest_;
  std::string fault_;
  Picture picture_;
  png_structp png_ =
      png_create_read_struct(PNG_LIBPNG_VER_STRING, this, fail, [](png_structp, const char*) {});
  png_infop info_ = png_create_info_struct(png_);
};

}  // namespace

Picture decode_picture(const std::filesystem::path& file, int64_t least_side) {
  const std::string bytes = read_file(file);
  if (bytes.starts_with(jpeg_magic)) return decode_jpeg(file, bytes, least_side);
  if (bytes.starts_with(png_magic)) return PngDecoder(file, bytes).decode();
  throw damaged_image(file, bytes.empty() ? "the file is empty" : "it is neither JPEG nor PNG");
}

}  // namespace dagweft
