#include <dagweft/data/arrays/formats.hpp>

#include <fmt/format.h>

#include <dagweft/support/diagnostic.hpp>
#include <dagweft/support/memory.hpp>

namespace dagweft {
namespace {

ArrayHeader array_header(const std::string& name, std::string_view file) {
  return file.starts_with(npy_magic) ? npy_header(name, file) : idx_header(name, file);
}

}  // namespace

StoredArray parse_array(const std::string& name, const Bytes& bytes) {
  const ArrayHeader header = array_header(name, bytes.view);
  return {name,
          {bytes.view.substr(header.size), bytes.owner},
          header.element,
          header.shape,
          header.order};
}

StoredArray unpack_array(const std::string& name, int64_t packed_size, const Unpack& unpack) {
  constexpr size_t step = 1 << 16;  // Any header is shorter.
  std::string bytes;
  if (!unpack(bytes, step)) return parse_array(name, own_bytes(std::move(bytes)));

  const ArrayHeader header = array_header(name, bytes);
  const int64_t needed = bytes_needed(name, header.element, header.shape);
  if (needed / best_deflate_ratio > packed_size) {
    throw Error(fmt::format("{} is cut short: its shape {} needs {} bytes, far more than it holds",
                            name, to_string(header.shape), needed));
  }
  require_room(needed, name, "save it uncompressed, so that it can be mapped");
  bytes.reserve(header.size + needed + step);
  while (bytes.size() <= header.size + needed) {
    if (!unpack(bytes, step)) return parse_array(name, own_bytes(std::move(bytes)));
  }
  throw Error(fmt::format("{} is damaged: its shape {} needs {} bytes, but it has more", name,
                          to_string(header.shape), needed));
}

StoredArray open_array(const std::filesystem::path& file) {
  const Bytes mapped = map_file(file);
  if (!mapped.view.starts_with(gzip_magic)) return parse_array(file, mapped);
  FileStream stream(file);
  return unpack_array(file, std::ssize(mapped.view),
                      std::bind_front(&FileStream::append_to, &stream));
}

}  // namespace dagweft
