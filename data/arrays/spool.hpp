#pragma once

#include <fstream>

#include <dagweft/data/array_files.hpp>

namespace dagweft {

/// Arrays whose rows arrive in parts. A file's header needs their count, so they wait on disk.
class ArraySpool {
 public:
  /// They wait beside `destination`, in files without a name.
  explicit ArraySpool(std::filesystem::path destination) : destination_(std::move(destination)) {}

  /// An array's parts all have `doubles`, which are then what is written, or none has.
  void append(const std::string& name, const Array& rows);

  /// Of the first array, which must exist.
  void write_npy(std::ostream& out);
  void write_safetensors(std::ostream& out);

 private:
  void require_sound(const std::fstream& elements) const;
  void copy_elements(const ArrayEntry& entry, std::ostream& out);

  std::filesystem::path destination_;
  std::vector<ArrayEntry> entries_;
  std::map<std::string, std::fstream> elements_;
};

}  // namespace dagweft
