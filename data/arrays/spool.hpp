#pragma once

#include <fstream>

#include <dagweft/data/array_files.hpp>

namespace dagweft {

/// Arrays whose rows arrive in parts. A file's header states the number of rows, so they are
/// buffered on disk until the end.
class ArraySpool {
 public:
  /// The buffers are unnamed temporary files beside `destination`.
  explicit ArraySpool(std::filesystem::path destination) : destination_(std::move(destination)) {}

  /// Either all parts of an array have `doubles`, which are then written, or none has.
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
