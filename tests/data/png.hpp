#pragma once

#include <zlib.h>

#include <string>
#include <vector>

namespace dagweft::testing {

enum class PngColours : uint8_t { grey = 0, rgb = 2, palette = 3, grey_alpha = 4, rgba = 6 };

/// A PNG file, to be written byte by byte.
struct Png {
  uint32_t width;
  std::vector<std::vector<uint8_t>> rows;  ///< As the file packs them.
  PngColours colours = PngColours::grey;
  char bits = 8;
  std::string palette = {};

  std::string bytes() const {
    std::string lines;
    for (const std::vector<uint8_t>& row : rows) (lines += '\0').append(row.begin(), row.end());
    uLongf size = compressBound(lines.size());
    std::string packed(size, 0);
    compress(reinterpret_cast<Bytef*>(packed.data()), &size,
             reinterpret_cast<const Bytef*>(lines.data()), lines.size());
    const std::string header =
        word(width) + word(rows.size()) + std::string{bits, static_cast<char>(colours), 0, 0, 0};
    return "\x89PNG\r\n\x1a\n" + chunk("IHDR" + header) +
           (palette.empty() ? "" : chunk("PLTE" + palette)) +
           chunk("IDAT" + packed.substr(0, size)) + chunk("IEND");
  }

 private:
  static std::string word(uint64_t value) {
    std::string bytes;
    for (const int shift : {24, 16, 8, 0}) bytes += static_cast<char>(value >> shift);
    return bytes;
  }

  static std::string chunk(const std::string& body) {
    return word(body.size() - 4) + body +
           word(crc32(0, reinterpret_cast<const Bytef*>(body.data()), body.size()));
  }
};

}  // namespace dagweft::testing
