#pragma once

#include <functional>
#include <vector>

#include <dagweft/data/files.hpp>
#include <dagweft/support/diagnostic.hpp>

namespace dagweft {

struct ZipMember {
  std::string name;
  uint64_t method;
  uint64_t checksum;
  uint64_t size;
  uint64_t packed_size;
  uint64_t offset;

  bool is_stored() const { return method == 0; }
};

/// A ZIP archive in memory. Its directory is read here because ZIP libraries do not tell where a
/// member lies, and without that an uncompressed member cannot be mapped.
class ZipFile {
 public:
  /// Appends up to that many bytes. False once the member has ended, with the right checksum.
  using Reader = std::function<bool(std::string&, size_t)>;

  /// `kind` is what the file should be, such as "a workbook".
  ZipFile(std::string name, Bytes bytes, std::string kind)
      : name_(std::move(name)), bytes_(std::move(bytes)), kind_(std::move(kind)) {}

  std::vector<ZipMember> members() const;
  std::string_view packed(const ZipMember& member) const;
  /// Of a member that is not compressed.
  Bytes stored(const ZipMember& member) const;
  /// It refers to this object, and gives no more than the member's stated size.
  Reader reader(const ZipMember& member) const;

 private:
  Error damaged() const;
  std::string_view part(uint64_t start, uint64_t size) const;
  uint64_t number(uint64_t start, uint64_t size) const;
  uint64_t directory() const;
  void read_zip64_sizes(ZipMember& member, uint64_t at, uint64_t end) const;

  std::string name_;
  Bytes bytes_;
  std::string kind_;
};

}  // namespace dagweft
