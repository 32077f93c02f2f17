#pragma once

#include <span>
#include <vector>

#include <fmt/format.h>
#include <zlib.h>

#include <dagweft/data/files.hpp>

namespace dagweft::testing {

/// A ZIP archive of those names and contents, not compressed.
inline std::string zip_of(const std::vector<std::pair<std::string, std::string>>& members) {
  const auto little = [](uint64_t value, size_t size) {
    return std::string(bytes_of(std::span(&value, 1)).substr(0, size));
  };
  std::string entries;
  std::string directory;
  for (const auto& [name, text] : members) {
    const uLong checksum = crc32_z(0, reinterpret_cast<const Bytef*>(text.data()), text.size());
    const std::string facts = little(20, 2) + little(0, 8) + little(checksum, 4) +
                              little(text.size(), 4) + little(text.size(), 4) +
                              little(name.size(), 4);
    directory += fmt::format("PK\1\2{}{}{}{}{}", little(20, 2), facts, std::string(10, '\0'),
                             little(entries.size(), 4), name);
    entries += fmt::format("PK\3\4{}{}{}", facts, name, text);
  }
  return entries + directory + "PK\5\6" + little(0, 8) + little(directory.size(), 4) +
         little(entries.size(), 4) + little(0, 2);
}

}  // namespace dagweft::testing
