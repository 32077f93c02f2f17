// Uncompressed BMP files, which are a short header and then the rows as they are.

#include <algorithm>
#include <array>
#include <bit>

#include <fmt/format.h>

#include <dagweft/data/files.hpp>
#include <dagweft/data/images/decoders.hpp>

namespace dagweft {
namespace {

class BmpDecoder {
 public:
  BmpDecoder(std::string name, std::string_view file) : name_(std::move(name)), file_(file) {}

  Picture decode(PixelValues values) {
    read_header();
    if (values == PixelValues::none) return picture_;
    allocate(picture_);
    for (int64_t y = 0; y < picture_.height; ++y) {
      const int64_t stored = is_top_down_ ? y : picture_.height - 1 - y;
      read_row(reinterpret_cast<const uint8_t*>(file_.data()) + start_ + stored * row_bytes(),
               &picture_.bytes[y * picture_.width * picture_.channels]);
    }
    if (bits_ <= 8) apply_palette(name_, picture_, values);
    return std::move(picture_);
  }

 private:
  static constexpr int64_t file_header = 14;
  static constexpr int64_t os2_header = 12;
  static constexpr int64_t windows_header = 40;
  enum Compression { plain = 0, rle8 = 1, rle4 = 2, bit_fields = 3, alpha_bit_fields = 6 };

  int64_t number(int64_t at, int64_t size) const {
    require_enough_bytes(name_, file_.size(), at + size);
    return static_cast<int64_t>(little_endian(file_.substr(at, size)));
  }

  int64_t row_bytes() const { return (picture_.width * bits_ + 31) / 32 * 4; }

  void read_header() {
    start_ = number(10, 4);
    const int64_t header = number(file_header, 4);
    if (std::ranges::count(std::array{12, 40, 52, 56, 108, 124}, header) == 0)
      throw damaged_image(name_, fmt::format("a BMP header of {} bytes is not read", header));
    const bool is_old = header == os2_header;
    const int64_t height = is_old ? number(20, 2) : static_cast<int32_t>(number(22, 4));
    is_top_down_ = height < 0;
    picture_ = {std::abs(height), number(18, is_old ? 2 : 4), 1};
    require_image_size(name_, picture_.height, picture_.width);
    bits_ = number(is_old ? 24 : 28, 2);
    const int64_t compression = is_old ? int64_t{plain} : number(30, 4);
    require_known_form(compression);
    if (bits_ <= 8) {
      read_palette(file_header + header, is_old ? 3 : 4, is_old ? 0 : number(46, 4));
    } else {
      read_masks(compression, header);
    }
    if (start_ < file_header + header) throw damaged_image(name_, "its header is damaged");
    // Some programs leave out the last row's padding.
    require_enough_bytes(
        name_, file_.size(),
        start_ + (picture_.height - 1) * row_bytes() + (picture_.width * bits_ + 7) / 8);
  }

  void require_known_form(int64_t compression) const {
    if (compression == rle8 || compression == rle4)
      throw damaged_image(name_, "a run-length encoded BMP file is not read");
    if (compression != plain && compression != bit_fields && compression != alpha_bit_fields)
      throw damaged_image(name_, fmt::format("BMP's compression {} is not read", compression));
    if (std::ranges::count(std::array{1, 2, 4, 8, 16, 24, 32}, bits_) == 0)
      throw damaged_image(name_, fmt::format("a BMP file of {} bits a pixel is not read", bits_));
  }

  void read_palette(int64_t at, int64_t entry_bytes, int64_t stated) {
    const int64_t most = std::min(int64_t{1} << bits_, (start_ - at) / entry_bytes);
    for (int64_t entry = 0; entry < (stated > 0 ? std::min(stated, most) : most); ++entry)
      picture_.palette.push_back(number(at + entry * entry_bytes, 3));
  }

  void read_masks(int64_t compression, int64_t header) {
    masks_ = bits_ == 16 ? Masks{0x7c00, 0x3e0, 0x1f} : Masks{0xff0000, 0xff00, 0xff};
    const int stated = compression == plain ? 0 : 3 + (header >= 56 || compression != bit_fields);
    for (int channel = 0; channel < stated; ++channel)
      masks_[channel] = number(file_header + windows_header + int64_t{4} * channel, 4);
    if (!masks_[0] || !masks_[1] || !masks_[2]) throw damaged_image(name_, "it lacks a colour");
    picture_.channels = masks_[3] ? 4 : 3;
  }

  void read_row(const uint8_t* row, uint8_t* out) const {
    for (int64_t x = 0; x < picture_.width; ++x) {
      if (bits_ <= 8) {
        *out++ = packed_value(row, x, bits_);
        continue;
      }
      uint32_t pixel = 0;
      for (int64_t bit = 0; bit < bits_; bit += 8) pixel |= uint32_t{*row++} << bit;
      for (int64_t channel = 0; channel < picture_.channels; ++channel) {
        const int shift = std::countr_zero(masks_[channel]);
        const uint64_t most = masks_[channel] >> shift;
        const uint64_t level = (pixel >> shift) & most;
        *out++ = most == UINT8_MAX ? level : level * UINT8_MAX / most;
      }
    }
  }

  /// The bits of red, green, blue and alpha in a pixel.
  using Masks = std::array<uint32_t, 4>;

  std::string name_;
  std::string_view file_;
  int64_t start_ = 0;
  int64_t bits_ = 0;
  bool is_top_down_ = false;
  Masks masks_{};
  Picture picture_;
};

}  // namespace

Picture decode_bmp(const std::string& name, std::string_view file, PixelValues values) {
  return BmpDecoder(name, file).decode(values);
}

}  // namespace dagweft
