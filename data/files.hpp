#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

struct gzFile_s;  // NOLINT(readability-identifier-naming): zlib's name.

namespace dagweft {

/// Bytes, and whatever keeps them alive.
struct Bytes {
  std::string_view view;
  std::shared_ptr<const void> owner;
};

Bytes own_bytes(std::string bytes);

/// Throws an Error that says why, unless the file is there and is no folder.
void require_file(const std::filesystem::path& file);

/// The file's bytes, which the system pages in as they are read. See `MappedFile`.
Bytes map_file(const std::filesystem::path& file);

/// Gives back the memory that this part of a mapped file takes. It can still be read.
void release_mapped(std::string_view part);

inline constexpr std::string_view gzip_magic = "\x1f\x8b";
/// No stream of gzip, ZIP or PNG unpacks to more than this many times its size.
inline constexpr int64_t best_deflate_ratio = 1032;
/// No real text unpacks to more than this many times its size.
inline constexpr int64_t max_text_ratio = 500;

/// As `map_file`, but gzipped text is unpacked into memory.
Bytes unpacked_text(const std::filesystem::path& file);

/// In lower case, with its dot, and ignoring a final `.gz`.
std::string format_extension(const std::filesystem::path& file);

/// Reads a file from start to end, unpacking it if it is gzipped.
class FileStream {
 public:
  explicit FileStream(const std::filesystem::path& file);

  /// Appends up to `count` bytes. False once the file has ended.
  bool append_to(std::string& bytes, size_t count);
  /// Likewise for text, which has no header to say where it ends. Throws an Error if it has
  /// unpacked to more than any real text would.
  bool append_text_to(std::string& text, size_t count);

 private:
  std::string name_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> stream_;
};

uint64_t hash_bytes(std::string_view bytes, uint64_t seed = 0);

template <class Range>
std::string_view bytes_of(const Range& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(*values.data())};
}

/// Shuffled rows come from memory, and a short one ends before the processor sees a pattern in it.
inline void prefetch_row(const void* start, int64_t bytes) {
  constexpr int64_t cache_line = 64;
  for (int64_t at = 0; at < bytes + cache_line && at < 1024; at += cache_line) {
    __builtin_prefetch(static_cast<const char*>(start) + at);
  }
}

/// The unsigned integer in those bytes.
uint64_t little_endian(std::string_view bytes);
uint64_t big_endian(std::string_view bytes);

}  // namespace dagweft
