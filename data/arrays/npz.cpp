#include <algorithm>
#include <climits>

#include <fmt/format.h>
#define ZLIB_CONST
#include <zlib.h>

#include <dagweft/data/arrays/formats.hpp>
#include <dagweft/support/diagnostic.hpp>

// An .npz file is a ZIP archive of .npy files. Its directory is read here because ZIP libraries do
// not tell where a member lies, and without that an uncompressed member cannot be mapped.

namespace dagweft {
namespace {

constexpr uint64_t in_zip64_record = 0xffffffff;

struct ZipMember {
  std::string name;
  uint64_t method;
  uint64_t checksum;
  uint64_t size;
  uint64_t packed_size;
  uint64_t offset;
};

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
      stream_.next_in = reinterpret_cast<const Bytef*>(next.data());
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

class ZipFile {
 public:
  ZipFile(std::string name, Bytes bytes) : name_(std::move(name)), bytes_(std::move(bytes)) {}

  std::vector<ZipMember> members() const {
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

  StoredArray array(const std::string& name, const ZipMember& member) const {
    const uint64_t header = member.offset;
    if (part(header, 4) != "PK\3\4") throw damaged();
    const uint64_t start = header + 30 + number(header + 26, 2) + number(header + 28, 2);
    const std::string_view packed = part(start, member.packed_size);
    if (member.method == 0) {
      require_checksum(member, packed);
      return parse_array(name, {packed, bytes_.owner});
    }
    Inflater inflater(packed);
    return unpack_array(name, std::ssize(packed), [&](std::string& bytes, size_t count) {
      if (inflater.append_to(bytes, count)) return true;
      if (!inflater.has_ended_well()) throw damaged();
      require_checksum(member, bytes);
      return false;
    });
  }

 private:
  void require_checksum(const ZipMember& member, std::string_view bytes) const {
    const auto* data = reinterpret_cast<const Bytef*>(bytes.data());
    if (crc32_z(0, data, bytes.size()) != member.checksum) throw damaged();
  }

  Error damaged() const {
    return Error(fmt::format("{} is damaged, cut short, or not an .npz file", name_));
  }

  std::string_view part(uint64_t start, uint64_t size) const {
    if (start > bytes_.view.size() || size > bytes_.view.size() - start) throw damaged();
    return bytes_.view.substr(start, size);
  }

  uint64_t number(uint64_t start, uint64_t size) const { return little_endian(part(start, size)); }

  uint64_t directory() const {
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

  void read_zip64_sizes(ZipMember& member, uint64_t at, uint64_t end) const {
    while (at < end && number(at, 2) != 1) at += 4 + number(at + 2, 2);
    at += 4;
    for (uint64_t* value : {&member.size, &member.packed_size, &member.offset}) {
      if (*value != in_zip64_record) continue;
      *value = number(at, 8);
      at += 8;
    }
  }

  std::string name_;
  Bytes bytes_;
};

}  // namespace

Archive open_npz(const std::string& name, const Bytes& bytes) {
  const ZipFile zip(name, bytes);
  Archive archive;
  for (const ZipMember& member : zip.members()) {
    if (!member.name.ends_with(".npy")) continue;
    const std::string key = member.name.substr(0, member.name.size() - 4);
    archive[key] = [=] { return zip.array(fmt::format("`{}` of {}", key, name), member); };
  }
  return archive;
}

}  // namespace dagweft
