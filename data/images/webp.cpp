#include <memory>
#include <utility>

#include <webp/decode.h>
#include <webp/demux.h>

#include <dagweft/data/files.hpp>
#include <dagweft/data/images/decoders.hpp>

namespace dagweft {
namespace {

std::string_view webp_exif(const WebPDemuxer* chunks) {
  WebPChunkIterator found{};
  if (!WebPDemuxGetChunk(chunks, "EXIF", 1, &found)) return {};
  std::string_view exif(reinterpret_cast<const char*>(found.chunk.bytes), found.chunk.size);
  WebPDemuxReleaseChunkIterator(&found);
  if (exif.starts_with(exif_signature)) exif.remove_prefix(exif_signature.size());
  return exif;
}

/// The bytes of its one frame, within the file's.
WebPData sole_frame(const std::string& name, const WebPDemuxer* chunks) {
  require_one_picture(name, WebPDemuxGetI(chunks, WEBP_FF_FRAME_COUNT), "frames");
  WebPIterator frame{};
  if (!WebPDemuxGetFrame(chunks, 1, &frame)) throw damaged_image(name, "it holds no picture");
  WebPDemuxReleaseIterator(&frame);
  if (std::cmp_equal(frame.width, WebPDemuxGetI(chunks, WEBP_FF_CANVAS_WIDTH)) &&
      std::cmp_equal(frame.height, WebPDemuxGetI(chunks, WEBP_FF_CANVAS_HEIGHT))) {
    return frame.fragment;
  }
  throw damaged_image(name, "it is an animation whose frame does not fill it");
}

}  // namespace

Picture decode_webp(const std::string& name, std::string_view file, PixelValues values) {
  constexpr int lossless = 2;
  require_enough_bytes(name, file.size(),
                       8 + static_cast<int64_t>(little_endian(file.substr(4, 4))));
  const WebPData whole{reinterpret_cast<const uint8_t*>(file.data()), file.size()};
  const std::unique_ptr<WebPDemuxer, void (*)(WebPDemuxer*)> chunks(WebPDemux(&whole),
                                                                    WebPDemuxDelete);
  if (!chunks) throw damaged_image(name, "its header is damaged");
  const WebPData frame = sole_frame(name, chunks.get());
  WebPBitstreamFeatures features{};
  if (WebPGetFeatures(frame.bytes, frame.size, &features) != VP8_STATUS_OK)
    throw damaged_image(name, "its header is damaged");
  // Its sides have 14 bits, so it is within the limit on pixels.
  Picture picture{.height = features.height,
                  .width = features.width,
                  .channels = features.has_alpha ? 4 : 3,
                  .is_lossy = features.format != lossless};
  if (values == PixelValues::none) return picture;
  allocate(picture);
  const auto decode = features.has_alpha ? WebPDecodeRGBAInto : WebPDecodeRGBInto;
  if (!decode(frame.bytes, frame.size, picture.bytes.data(), picture.bytes.size(),
              static_cast<int>(picture.width * picture.channels))) {
    throw damaged_image(name, "its pixels are damaged");
  }
  return turned_upright(std::move(picture), exif_orientation(webp_exif(chunks.get())));
}

}  // namespace dagweft
