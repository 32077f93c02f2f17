#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdio>
#include <utility>

#include <jpeglib.h>

#include <jerror.h>

#include <dagweft/data/images/decoders.hpp>

namespace dagweft {
namespace {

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

/// libjpeg only warns of these, and makes up the pixels that are lost. Its other warnings are of
/// oddities that harm no pixel, such as stray bytes or an unknown revision.
bool loses_pixels(int warning) {
  return warning == JWRN_JPEG_EOF || warning == JWRN_HIT_MARKER || warning == JWRN_MUST_RESYNC ||
         warning == JWRN_HUFF_BAD_CODE || warning == JWRN_ARITH_BAD_CODE;
}

class JpegDecoder {
 public:
  JpegDecoder(std::string name, std::string_view file) : name_(std::move(name)), file_(file) {
    jpeg_.client_data = this;
    jpeg_.err = jpeg_std_error(&errors_);
    errors_.error_exit = fail;
    errors_.emit_message = [](j_common_ptr jpeg, int level) {
      if (level < 0 && loses_pixels(jpeg->err->msg_code)) fail(jpeg);
    };
  }
  JpegDecoder(const JpegDecoder&) = delete;
  JpegDecoder& operator=(const JpegDecoder&) = delete;
  ~JpegDecoder() { jpeg_destroy_decompress(&jpeg_); }

  Picture decode(int64_t least_side) {
    // libjpeg reports a fault by jumping here, past frames that hold nothing to destroy.
    if (setjmp(on_fault_)) throw damaged_image(name_, fault_.data());
    read_header();
    shrink_to(least_side);
    read_pixels();
    if (jpeg_.out_color_space == JCS_CMYK) cmyk_to_rgb(picture_);
    return turned_upright(std::move(picture_), exif_orientation(exif()));
  }

 private:
  void read_header() {
    jpeg_create_decompress(&jpeg_);
    jpeg_.progress = &progress_;
    jpeg_mem_src(&jpeg_, reinterpret_cast<const unsigned char*>(file_.data()), file_.size());
    jpeg_save_markers(&jpeg_, JPEG_APP0 + 1, 0xffff);
    jpeg_read_header(&jpeg_, TRUE);
    const int64_t height = jpeg_.image_height;
    require_image_size(name_, height, jpeg_.image_width);
    // Huffman's code spends at least a bit on each block of 8 by 8.
    if (!jpeg_.arith_code)
      require_enough_bytes(name_, file_.size(), height * jpeg_.image_width / 64 / 8);
  }

  void shrink_to(int64_t least_side) {
    const int64_t shorter = std::min(jpeg_.image_height, jpeg_.image_width);
    int64_t factor = 1;
    while (least_side > 0 && factor < 8 && shorter / (2 * factor) >= least_side) factor *= 2;
    jpeg_.scale_num = 1;
    jpeg_.scale_denom = factor;
  }

  void read_pixels() {
    jpeg_start_decompress(&jpeg_);
    picture_ = {jpeg_.output_height, jpeg_.output_width, jpeg_.output_components};
    picture_.is_lossy = true;
    if (jpeg_.out_color_space == JCS_UNKNOWN)
      throw damaged_image(name_, "its colours are of no known kind");
    allocate(picture_);
    while (jpeg_.output_scanline < jpeg_.output_height) {
      JSAMPROW row = &picture_.bytes[jpeg_.output_scanline * picture_.width * picture_.channels];
      jpeg_read_scanlines(&jpeg_, &row, 1);
    }
  }

  std::string_view exif() const {
    for (jpeg_saved_marker_ptr marker = jpeg_.marker_list; marker; marker = marker->next) {
      const std::string_view segment(reinterpret_cast<const char*>(marker->data),
                                     marker->data_length);
      if (segment.starts_with(exif_signature)) return segment.substr(exif_signature.size());
    }
    return {};
  }

  static JpegDecoder& owner_of(j_common_ptr jpeg) {
    return *static_cast<JpegDecoder*>(jpeg->client_data);
  }

  static void fail(j_common_ptr jpeg) {
    jpeg->err->format_message(jpeg, owner_of(jpeg).fault_.data());
    std::longjmp(owner_of(jpeg).on_fault_, 1);
  }

  /// Each scan is a pass over the whole image, however few bytes it has.
  static void limit_scans(j_common_ptr jpeg) {
    constexpr int most_scans = 500;
    JpegDecoder& decoder = owner_of(jpeg);
    if (decoder.jpeg_.input_scan_number <= most_scans) return;
    std::snprintf(decoder.fault_.data(), decoder.fault_.size(), "it has more than %d scans",
                  most_scans);
    std::longjmp(decoder.on_fault_, 1);
  }

  std::string name_;
  std::string_view file_;
  jpeg_decompress_struct jpeg_{};
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{limit_scans};
  std::jmp_buf on_fault_{};
  std::array<char, JMSG_LENGTH_MAX> fault_{};
  Picture picture_;
};

}  // namespace

Picture decode_jpeg(const std::string& name, std::string_view file, int64_t least_side) {
  return JpegDecoder(name, file).decode(least_side);
}

}  // namespace dagweft
