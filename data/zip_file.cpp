#include <dagweft/data/zip_file.hpp>

#include <algorithm>
#include <climits>

#include <fmt/format.h>
#include <zlib.h>

namespace dagweft {
namespace {

constexpr uint64_t in_zip64_record = 0xffffffff;

uint64_t checksum_after(uint64_t checksum, std::string_view bytes) {
  return crc32_z(checksum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

/// Unpacks a member, a part at a time.
class Inflater {
 public:
  explicit Inflater(std::string_view packed) : packed_(packed) {
    status_ = inflateInit2(&stream_, -MAX_WBITS);
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&stream_); }

  /// Appends up to `count` bytes. False at the end, or at a fault.
  bool append_to(std::string& bytes, size_t count) {
    bytes.resize(bytes.size() + count);
    stream_.next_out = reinterpret_cast<Bytef*>(bytes.data() + bytes.size() - count);
    stream_.avail_out = count;
    while (status_ == Z_OK && stream_.avail_out > 0) {
      const std::string_view next = packed_.substr(stream_.total_in, UINT_MAX);
      stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(next.data()));
      stream_.avail_in = next.size();
      status_ = inflate(&stream_, Z_NO_FLUSH);
    }
    if (status_ == Z_MEM_ERROR) throw std::bad_alloc();
    bytes.resize(bytes.size() - stream_.avail_out);
    return status_ == Z_OK;
  }

  bool has_ended_well() const { return status_ == Z_STREAM_END; }

 private:
  std::string_view packed_;
  z_stream stream_{};
  int status_;
};

}  // namespace

std::vector<ZipMember> ZipFile::members() const {
  std::vector<ZipMember> found;
  for (uint64_t at = directory(); part(at, 4) == "PK\1\2";) {
    const uint64_t name_size = number(at + 28, 2);
    const uint64_t extra = at + 46 + name_size;
    const uint64_t extra_end = extra + number(at + 30, 2);
    found.push_back({.name = std::string(part(at + 46, name_size)),
                     .method = number(at + 10, 2),
                     .checksum = number(at + 16, 4),
                     .size = number(at + 24, 4),
                     .packed_size = number(at + 20, 4),
                     .offset = number(at + 42, 4)});
    read_zip64_sizes(found.back(), extra, extra_end);
    at = extra_end + number(at + 32, 2);
  }
  return found;
}

Bytes ZipFile::stored(const ZipMember& member) const {
  const std::string_view bytes = packed(member);
  if (checksum_after(0, bytes) != member.checksum) throw damaged();
  return {bytes, bytes_.owner};
}

ZipFile::Reader ZipFile::reader(const ZipMember& member) const {
  if (member.is_stored()) {
    return [rest = stored(member).view](std::string& bytes, size_t count) mutable {
      bytes += rest.substr(0, count);
      rest.remove_prefix(std::min(count, rest.size()));
      return !rest.empty();
    };
  }
  return [this, member, inflater = std::make_shared<Inflater>(packed(member)), size = uint64_t{0},
          checksum = uint64_t{0}](std::string& bytes, size_t count) mutable {
    const size_t before = bytes.size();
    const bool has_more = inflater->append_to(bytes, count);
    size += bytes.size() - before;
    checksum = checksum_after(checksum, std::string_view(bytes).substr(before));
    if (size > member.size) throw damaged();
    if (!has_more && (!inflater->has_ended_well() || checksum != member.checksum)) throw damaged();
    return has_more;
  };
}

Error ZipFile::damaged() const {
  return Error(fmt::format("{} is damaged, cut short, or not {}", name_, kind_));
}

std::string_view ZipFile::packed(const ZipMember& member) const {
  const uint64_t header = member.offset;
  if (part(header, 4) != "PK\3\4") throw damaged();
  return part(header + 30 + number(header + 26, 2) + number(header + 28, 2), member.packed_size);
}

std::string_view ZipFile::part(uint64_t start, uint64_t size) const {
  if (start > bytes_.view.size() || size > bytes_.view.size() - start) throw damaged();
  return bytes_.view.substr(start, size);
}

uint64_t ZipFile::number(uint64_t start, uint64_t size) const {
  return little_endian(part(start, size));
}

uint64_t ZipFile::directory() const {
  constexpr size_t ending = 22;
  constexpr size_t longest_ending = ending + 0xffff;  // With a comment.
  const size_t tail = bytes_.view.size() - std::min(bytes_.view.size(), longest_ending);
  const size_t found = bytes_.view.substr(tail).rfind("PK\5\6");
  if (found == std::string_view::npos || tail + found + ending > bytes_.view.size())
    throw damaged();
  const uint64_t end = tail + found;
  const uint64_t start = number(end + 16, 4);
  return start == in_zip64_record ? number(number(end - 12, 8) + 48, 8) : start;
}

void ZipFile::read_zip64_sizes(ZipMember& member, uint64_t at, uint64_t end) const {
  while (at < end && number(at, 2) != 1) at += 4 + number(at + 2, 2);
  at += 4;
  for (uint64_t* value : {&member.size, &member.packed_size, &member.offset}) {
    if (*value != in_zip64_record) continue;
    *value = number(at, 8);
    at += 8;
  }
}

}  // namespace dagweft
