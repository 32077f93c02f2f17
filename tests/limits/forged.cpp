#include <dagweft/tests/limits/forged.hpp>

#define ZLIB_CONST
#include <zlib.h>

namespace dagweft::forged {
namespace {

using namespace std::string_literals;

std::string little(uint64_t value, int width) {
  std::string bytes;
  for (int byte = 0; byte < width; ++byte) bytes += static_cast<char>(value >> 8 * byte);
  return bytes;
}

std::string big(uint32_t value) { return little(__builtin_bswap32(value), 4); }

/// Without a wrapper, and without an end so that more can follow; or else as a whole zlib stream.
std::string deflated(const std::string& bytes, bool whole = false) {
  std::string packed(bytes.size() + 100, '\0');
  z_stream stream{.next_in = reinterpret_cast<const Bytef*>(bytes.data()),
                  .avail_in = static_cast<uInt>(bytes.size()),
                  .next_out = reinterpret_cast<Bytef*>(packed.data()),
                  .avail_out = static_cast<uInt>(packed.size())};
  deflateInit2(&stream, 6, Z_DEFLATED, whole ? MAX_WBITS : -MAX_WBITS, 8, Z_DEFAULT_STRATEGY);
  deflate(&stream, whole ? Z_FINISH : Z_FULL_FLUSH);
  deflateEnd(&stream);
  return packed.substr(0, stream.total_out);
}

std::string deflated(const Bomb& bomb) {
  std::string mebibyte;
  while (mebibyte.size() < 1 << 20) mebibyte += mebibyte.empty() ? bomb.filler : mebibyte;
  const std::string part = deflated(mebibyte);
  std::string packed = deflated(bomb.start);
  for (int count = 0; count < bomb.mebibytes; ++count) packed += part;
  return packed + "\3\0"s;
}

std::string png_chunk(const std::string& type, const std::string& contents) {
  const std::string checked = type + contents;
  return big(contents.size()) + checked +
         big(crc32_z(0, reinterpret_cast<const Bytef*>(checked.data()), checked.size()));
}

}  // namespace

std::string Bomb::as_gzip() const {
  return "\x1f\x8b\x08"s + little(0, 7) + deflated(*this) + little(0, 8);
}

std::string Bomb::as_zip(const std::string& member) const {
  const std::string packed = deflated(*this);
  const std::string facts = little(20, 4) + little(Z_DEFLATED, 2) + little(0, 8) +
                            little(packed.size(), 4) + little(uint64_t{1 << 20} * mebibytes, 4) +
                            little(member.size(), 4);
  const std::string entry = "PK\3\4" + facts + member + packed;
  const std::string directory = "PK\1\2" + little(20, 2) + facts + std::string(14, '\0') + member;
  return entry + directory + "PK\5\6" + little(0, 4) + little(1, 2) + little(1, 2) +
         little(directory.size(), 4) + little(entry.size(), 4) + little(0, 2);
}

std::string npy(const std::string& shape) {
  const std::string header = "{'descr': '<f4', 'fortran_order': False, 'shape': " + shape + "}";
  return "\x93NUMPY\1\0"s + little(header.size(), 2) + header;
}

std::string safetensors(const std::string& header, const std::string& elements) {
  return little(header.size(), 8) + header + elements;
}

std::string png(uint32_t side, int texts) {
  std::string file =
      "\x89PNG\r\n\x1a\n" + png_chunk("IHDR", big(side) + big(side) + "\x08\x06\0\0\0"s);
  const std::string text =
      png_chunk("zTXt", "Comment\0\0"s + deflated(std::string(texts > 0 ? 7 << 20 : 0, 'a'), true));
  for (int count = 0; count < texts; ++count) file += text;
  return file + png_chunk("IDAT", deflated(little(0, 5), true)) + png_chunk("IEND", "");
}

}  // namespace dagweft::forged
