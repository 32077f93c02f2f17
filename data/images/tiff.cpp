#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#include <fmt/format.h>

#include <dagweft/data/images/decoders.hpp>
#include <dagweft/data/images/tiff_file.hpp>

namespace dagweft {
namespace {

/// Turns a last channel that is no plain alpha into that. False if it is something else.
template <class Level>
bool make_plain_alpha(Picture& picture, bool is_premultiplied) {
  constexpr uint64_t opaque = std::numeric_limits<Level>::max();
  const size_t size = picture.channels * sizeof(Level);
  for (size_t at = 0; at < picture.bytes.size(); at += size) {
    std::array<Level, 4> pixel{};
    std::memcpy(pixel.data(), &picture.bytes[at], size);
    const uint64_t alpha = pixel[picture.channels - 1];
    if (alpha != opaque && !is_premultiplied) return false;
    for (int64_t colour = 0; alpha > 0 && colour < picture.channels - 1; ++colour)
      pixel[colour] = std::min(opaque, pixel[colour] * opaque / alpha);
    std::memcpy(&picture.bytes[at], pixel.data(), size);
  }
  return true;
}

class TiffDecoder {
 public:
  TiffDecoder(const std::string& name, std::string_view file)
      : name_(name), file_size_(file.size()), tiff_(name, file) {}

  Picture decode(PixelValues values) {
    find_sole_page();
    read_header();
    require_known_form();
    require_whole_blocks();
    if (values == PixelValues::none) return picture_;
    if (is_stored_plainly()) {
      read_blocks();
      interpret(values);
    } else {
      read_converted();
    }
    return turned_upright(std::move(picture_), tiff_.tag<uint16_t>(TIFFTAG_ORIENTATION));
  }

 private:
  /// Thumbnails and the levels of a pyramid are no pages.
  void find_sole_page() {
    int64_t pages = 0;
    tdir_t page = 0;
    while (true) {
      if (!(tiff_.tag<uint32_t>(TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE)) {
        ++pages;
        page = TIFFCurrentDirectory(tiff_.get());
      }
      if (TIFFLastDirectory(tiff_.get())) break;
      if (!TIFFReadDirectory(tiff_.get())) tiff_.require(false);
    }
    require_one_picture(name_, pages, "pages");
    if (page != TIFFCurrentDirectory(tiff_.get()) && !TIFFSetDirectory(tiff_.get(), page))
      tiff_.require(false);
    require_one_picture(name_, tiff_.tag<uint32_t>(TIFFTAG_IMAGEDEPTH, 1), "slices");
    tiff_.forgive();
  }

  void read_header() {
    bits_ = tiff_.tag<uint16_t>(TIFFTAG_BITSPERSAMPLE);
    compression_ = tiff_.tag<uint16_t>(TIFFTAG_COMPRESSION);
    photometric_ = tiff_.tag<uint16_t>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
    picture_ = {
        .height = tiff_.tag<uint32_t>(TIFFTAG_IMAGELENGTH),
        .width = tiff_.tag<uint32_t>(TIFFTAG_IMAGEWIDTH),
        .channels = tiff_.tag<uint16_t>(TIFFTAG_SAMPLESPERPIXEL),
        .depth = bits_ > 8 ? 2 : 1,
        .is_lossy = is_compressed_by({COMPRESSION_JPEG, COMPRESSION_OJPEG, COMPRESSION_WEBP})};
    require_image_size(name_, picture_.height, picture_.width);
    const bool is_tiled = TIFFIsTiled(tiff_.get());
    block_width_ = is_tiled ? tiff_.tag<uint32_t>(TIFFTAG_TILEWIDTH) : picture_.width;
    block_height_ = is_tiled ? tiff_.tag<uint32_t>(TIFFTAG_TILELENGTH)
                             : std::min(tiff_.tag<uint32_t>(TIFFTAG_ROWSPERSTRIP), picture_.height);
    require_image_size(name_, block_height_, block_width_);
  }

  bool is_compressed_by(std::initializer_list<int> codecs) const {
    return std::ranges::count(codecs, compression_) > 0;
  }

  /// As grey, indices or RGB.
  bool is_stored_plainly() const { return photometric_ <= PHOTOMETRIC_PALETTE; }

  int64_t colours() const {
    if (photometric_ == PHOTOMETRIC_SEPARATED) return 4;
    return photometric_ == PHOTOMETRIC_RGB || !is_stored_plainly() ? 3 : 1;
  }

  void require_known_form() const {
    const auto refuse = [&](const std::string& form) {
      throw damaged_image(name_, fmt::format("a TIFF file of {} is not read", form));
    };
    const int64_t type = tiff_.tag<uint16_t>(TIFFTAG_SAMPLEFORMAT);
    if (type != SAMPLEFORMAT_UINT && type != SAMPLEFORMAT_VOID)
      refuse(type == SAMPLEFORMAT_INT ? "signed integers" : "floating-point numbers");
    const bool has_palette = photometric_ == PHOTOMETRIC_PALETTE;
    if (bits_ == 0 || (has_palette ? 8 : 16) % bits_ != 0)
      refuse(fmt::format("{} bits a value", bits_));
    const int64_t others = picture_.channels - colours();
    if (others < 0 || others > (is_stored_plainly() && !has_palette && bits_ >= 8))
      refuse(fmt::format("{} bands", picture_.channels));
    if (!TIFFIsCODECConfigured(compression_)) refuse(fmt::format("compression {}", compression_));
  }

  void require_whole_blocks() const {
    TIFF* const tiff = tiff_.get();
    const uint32_t blocks = TIFFIsTiled(tiff) ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
    for (uint32_t block = 0; block < blocks; ++block) {
      const uint64_t size = TIFFGetStrileByteCount(tiff, block);
      if (size == 0 || size > file_size_ || TIFFGetStrileOffset(tiff, block) > file_size_ - size)
        throw damaged_image(name_, "the file is cut short");
    }
    // Other codecs can pack any number of blank pixels into a few bytes.
    if (!is_compressed_by({COMPRESSION_NONE, COMPRESSION_PACKBITS, COMPRESSION_LZW,
                           COMPRESSION_JPEG, COMPRESSION_DEFLATE, COMPRESSION_ADOBE_DEFLATE})) {
      return;
    }
    const int64_t best_ratio = compression_ == COMPRESSION_NONE ? 1 : 4096;
    const int64_t pixels = std::max(picture_.height * picture_.width, block_height_ * block_width_);
    require_enough_bytes(name_, file_size_, pixels * bits_ / 8 / best_ratio);
  }

  /// A block is a strip or a tile, of all channels or of one.
  void read_blocks() {
    TIFF* const tiff = tiff_.get();
    const bool is_planar = tiff_.tag<uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
    const int64_t planes = is_planar ? picture_.channels : 1;
    const int64_t row_bytes = (block_width_ * picture_.channels / planes * bits_ + 7) / 8;
    const auto read = TIFFIsTiled(tiff) ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
    allocate(picture_);
    std::vector<uint8_t> block(block_height_ * row_bytes);
    uint32_t index = 0;
    for (int64_t plane = 0; plane < planes; ++plane) {
      for (int64_t top = 0; top < picture_.height; top += block_height_) {
        const int64_t rows = std::min(block_height_, picture_.height - top);
        for (int64_t left = 0; left < picture_.width; left += block_width_) {
          tiff_.require(read(tiff, index++, block.data(), std::ssize(block)) >= rows * row_bytes);
          for (int64_t row = 0; row < rows; ++row)
            place_row(&block[row * row_bytes], top + row, left, plane, planes);
        }
      }
    }
  }

  void place_row(const uint8_t* row, int64_t y, int64_t left, int64_t plane, int64_t planes) {
    const int64_t depth = picture_.depth;
    const int64_t count =
        std::min(block_width_, picture_.width - left) * picture_.channels / planes;
    uint8_t* out =
        &picture_.bytes[((y * picture_.width + left) * picture_.channels + plane) * depth];
    if (planes == 1 && bits_ >= 8) return void(std::memcpy(out, row, count * depth));
    for (int64_t at = 0; at < count; ++at, out += planes * depth) {
      if (depth == 1) *out = packed_value(row, at, bits_);
      if (depth == 2) std::memcpy(out, row + 2 * at, 2);
    }
  }

  void interpret(PixelValues values) {
    const int most = (1 << std::min<int64_t>(bits_, 8)) - 1;
    if (photometric_ == PHOTOMETRIC_MINISWHITE) {
      for (int64_t at = 0; at < std::ssize(picture_.bytes); ++at) {
        if (at / picture_.depth % picture_.channels == 0) picture_.bytes[at] ^= most;
      }
    }
    if (photometric_ == PHOTOMETRIC_PALETTE) {
      read_palette();
      return apply_palette(name_, picture_, values);
    }
    if (bits_ < 8 && values == PixelValues::colours) {
      for (uint8_t& level : picture_.bytes) level *= UINT8_MAX / most;
    }
    if (picture_.channels > colours()) interpret_last_band();
  }

  void read_palette() {
    uint16_t* red = nullptr;
    uint16_t* green = nullptr;
    uint16_t* blue = nullptr;
    tiff_.require(TIFFGetField(tiff_.get(), TIFFTAG_COLORMAP, &red, &green, &blue));
    const int count = 1 << bits_;
    // Its levels should have 16 bits, but some programs write 8.
    int shift = 0;
    for (int at = 0; at < count; ++at)
      shift |= (red[at] | green[at] | blue[at]) > UINT8_MAX ? 8 : 0;
    for (int at = 0; at < count; ++at)
      picture_.palette.push_back(red[at] >> shift << 16 | green[at] >> shift << 8 |
                                 blue[at] >> shift);
  }

  void interpret_last_band() {
    uint16_t count = 0;
    uint16_t* kinds = nullptr;
    TIFFGetField(tiff_.get(), TIFFTAG_EXTRASAMPLES, &count, &kinds);
    const int kind = count == 1 ? kinds[0] : EXTRASAMPLE_UNSPECIFIED;
    if (kind == EXTRASAMPLE_UNASSALPHA) return;
    const auto convert =
        picture_.depth == 1 ? make_plain_alpha<uint8_t> : make_plain_alpha<uint16_t>;
    if (!convert(picture_, kind == EXTRASAMPLE_ASSOCALPHA))
      throw damaged_image(name_, "its last band is neither a colour nor alpha");
  }

  /// CMYK, YCbCr and Lab, which libtiff turns into RGB of 8 bits.
  void read_converted() {
    std::vector<uint32_t> pixels(picture_.height * picture_.width);
    // In the file's own orientation, nothing is flipped.
    const auto as_stored = static_cast<int>(tiff_.tag<uint16_t>(TIFFTAG_ORIENTATION));
    tiff_.require(TIFFReadRGBAImageOriented(tiff_.get(), picture_.width, picture_.height,
                                            pixels.data(), as_stored, 1));
    picture_ = {
        .height = picture_.height, .width = picture_.width, .channels = 3, .is_lossy = true};
    allocate(picture_);
    uint8_t* out = picture_.bytes.data();
    for (const uint32_t pixel : pixels) {
      for (const uint32_t level : {TIFFGetR(pixel), TIFFGetG(pixel), TIFFGetB(pixel)})
        *out++ = level;
    }
  }

  std::string name_;
  size_t file_size_;
  TiffFile tiff_;
  int64_t bits_ = 0;
  int64_t compression_ = 0;
  int64_t photometric_ = 0;
  int64_t block_height_ = 0;
  int64_t block_width_ = 0;
  Picture picture_;
};

}  // namespace

Picture decode_tiff(const std::string& name, std::string_view file, PixelValues values) {
  return TiffDecoder(name, file).decode(values);
}

}  // namespace dagweft
