#pragma once

#include <string>

// Files that no library would write: their headers lie, or they unpack to gigabytes.

namespace dagweft::forged {

/// `start`, and then that many MiB of `filler` over and over. Checksums are left wrong.
struct Bomb {
  std::string start;
  int mebibytes = 0;
  std::string filler = std::string(1, '\0');

  std::string as_gzip() const;
  /// With one member of that name.
  std::string as_zip(const std::string& member) const;
};

/// Only the header, for float32 in a shape such as `(3, 4)`.
std::string npy(const std::string& shape);
std::string safetensors(const std::string& header, const std::string& elements = {});

/// Its header says RGBA of that size, but it holds one pixel, after that many texts of 7 MiB.
std::string png(uint32_t side, int texts = 0);

}  // namespace dagweft::forged
