#include <csetjmp>
#include <cstring>
#include <span>
#include <utility>

#include <png.h>

#include <dagweft/data/files.hpp>
#include <dagweft/data/images/decoders.hpp>

namespace dagweft {
namespace {

/// libpng would give an animation's first picture, and say nothing of the rest.
int64_t png_frames(std::string_view file) {
  for (uint64_t at = 8; at + 12 <= file.size(); at += 12 + big_endian(file.substr(at, 4))) {
    if (file.substr(at + 4, 4) == "IDAT") break;
    if (file.substr(at + 4, 4) == "acTL")
      return static_cast<int64_t>(big_endian(file.substr(at + 8, 4)));
  }
  return 1;
}

class PngDecoder {
 public:
  PngDecoder(std::string name, std::string_view file, PixelValues values)
      : name_(std::move(name)), rest_(file), values_(values) {}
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
    return turned_upright(std::move(picture_),
                          exif_orientation({reinterpret_cast<const char*>(exif), size}));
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
    if (png_get_color_type(png_, info_) == PNG_COLOR_TYPE_PALETTE) read_palette();
    values_ == PixelValues::stored ? png_set_packing(png_) : png_set_expand(png_);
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

  void read_palette() {
    png_colorp colours = nullptr;
    int count = 0;
    png_get_PLTE(png_, info_, &colours, &count);
    for (const png_color& colour : std::span(colours, count))
      picture_.palette.push_back(colour.red << 16 | colour.green << 8 | colour.blue);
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
  PixelValues values_;
  std::string fault_;
  Picture picture_;
  png_structp png_ =
      png_create_read_struct(PNG_LIBPNG_VER_STRING, this, fail, [](png_structp, const char*) {});
  png_infop info_ = png_create_info_struct(png_);
};

}  // namespace

Picture decode_png(const std::string& name, std::string_view file, PixelValues values) {
  require_one_picture(name, png_frames(file), "frames");
  return PngDecoder(name, file, values).decode();
}

}  // namespace dagweft
