#include <dagweft/data/files.hpp>

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <ranges>

#include <fmt/format.h>
#include <xxhash.h>
#include <zlib.h>

#include <dagweft/data/mapped_file.hpp>
#include <dagweft/support/file.hpp>
#include <dagweft/support/memory.hpp>
#include <dagweft/support/text.hpp>

namespace dagweft {
namespace {

namespace fs = std::filesystem;

}  // namespace

Bytes own_bytes(std::string bytes) {
  const auto owner = std::make_shared<const std::string>(std::move(bytes));
  return {*owner, owner};
}

void require_file(const fs::path& file) {
  std::error_code code;
  const fs::file_status status = fs::status(file, code);
  if (code) throw unreadable_file(file, code.value());
  if (fs::is_directory(status)) throw unreadable_file(file, EISDIR);
}

Bytes map_file(const fs::path& file) {
  require_file(file);
  if (!fs::is_regular_file(file)) {
    throw Error(fmt::format("cannot read `{}`: it is not a regular file", file.string()));
  }
  if (fs::file_size(file) == 0) return {};
  const auto mapped = std::make_shared<const MappedFile>(file);
  return {mapped->bytes(), mapped};
}

void release_mapped(std::string_view part) {
  const size_t into_page = reinterpret_cast<uintptr_t>(part.data()) % ::sysconf(_SC_PAGESIZE);
  ::madvise(const_cast<char*>(part.data()) - into_page, part.size() + into_page, MADV_DONTNEED);
}

Bytes unpacked_text(const fs::path& file) {
  Bytes mapped = map_file(file);
  if (!mapped.view.starts_with(gzip_magic)) return mapped;
  constexpr size_t step = 1 << 20;
  constexpr size_t usual_best_ratio = 20;
  // gzip's last four bytes give the size, unless the file is damaged or above 4 GiB.
  const size_t size = mapped.view.size();
  const size_t stated = little_endian(mapped.view.substr(size - std::min<size_t>(size, 4)));
  std::string bytes;
  bytes.reserve(std::min(stated, size * usual_best_ratio) + step);
  FileStream stream(file);
  while (stream.append_text_to(bytes, step)) {
    require_room(std::ssize(bytes), file.string(), "unpack it, so that it can be mapped");
  }
  return own_bytes(std::move(bytes));
}

std::string format_extension(const fs::path& file) {
  const std::string extension = lower_case(file.extension());
  return extension == ".gz" ? format_extension(file.stem()) : extension;
}

FileStream::FileStream(const fs::path& file) : name_(file), stream_(nullptr, gzclose) {
  require_file(file);
  stream_.reset(gzopen(file.c_str(), "rbe"));
  if (!stream_) throw unreadable_file(name_, errno);
  gzbuffer(stream_.get(), 1 << 16);
}

bool FileStream::append_to(std::string& bytes, size_t count) {
  const size_t before = bytes.size();
  bytes.resize(before + count);
  const size_t got = gzfread(bytes.data() + before, 1, count, stream_.get());
  bytes.resize(before + got);
  int status = Z_OK;
  gzerror(stream_.get(), &status);
  if (status == Z_ERRNO) throw unreadable_file(name_, errno);
  if (status == Z_MEM_ERROR) throw std::bad_alloc();
  if (status != Z_OK) {
    throw Error(fmt::format("{} is a gzip file that is {}", name_,
                            status == Z_BUF_ERROR ? "cut short" : "damaged"));
  }
  return got == count;
}

bool FileStream::append_text_to(std::string& text, size_t count) {
  constexpr int64_t unchecked_bytes = 16 << 20;
  const bool has_more = append_to(text, count);
  const int64_t packed = gzoffset(stream_.get());  // Unknown for a pipe.
  if (packed < 0 || gztell(stream_.get()) <= unchecked_bytes + max_text_ratio * packed)
    return has_more;
  throw Error(fmt::format("{} unpacks past the limit of {} times its size", name_, max_text_ratio),
              {}, "if that is as it should be, unpack it first");
}

uint64_t hash_bytes(std::string_view bytes, uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

uint64_t little_endian(std::string_view bytes) {
  uint64_t value = 0;
  for (const unsigned char byte : std::views::reverse(bytes)) value = value << 8 | byte;
  return value;
}

uint64_t big_endian(std::string_view bytes) {
  uint64_t value = 0;
  for (const unsigned char byte : bytes) value = value << 8 | byte;
  return value;
}

}  // namespace dagweft
