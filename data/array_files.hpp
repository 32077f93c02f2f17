#pragma once

#include <filesystem>
#include <functional>
#include <iosfwd>

#include <dagweft/ir/array.hpp>

// Whole arrays in files. Readers turn every float type into float32 and every integer type into
// int32, and throw an Error for a damaged file or an integer that does not fit. Writers take a
// stream, so the caller decides how the file is made durable.

namespace dagweft {

using Metadata = std::map<std::string, std::string, std::less<>>;

struct Safetensors {
  Arrays arrays;
  Metadata metadata;
};

Safetensors read_safetensors(const std::filesystem::path& file);
void write_safetensors(std::ostream& out, const Arrays& arrays, const Metadata& metadata = {});

struct ArrayEntry {
  std::string name;
  Sizes shape;
  DType dtype = DType::float32;
  std::string fault = {};  ///< Why it cannot be read, which matters only if it is wanted.
  bool is_written_as_doubles = false;
};

/// Holds one array at a time: `produce` is asked for each entry in turn, bools last.
void write_safetensors(std::ostream& out, std::vector<ArrayEntry> entries,
                       const std::function<Array(const std::string&)>& produce,
                       const Metadata& metadata = {});

/// Reads one array at a time, and keeps none of the file in memory.
class SafetensorsFile {
 public:
  explicit SafetensorsFile(const std::filesystem::path& file);

  /// Sorted by name.
  const std::vector<ArrayEntry>& entries() const { return entries_; }
  const Metadata& metadata() const { return metadata_; }
  Array read(const std::string& name) const;

 private:
  std::string name_;
  std::vector<ArrayEntry> entries_;
  Metadata metadata_;
  std::map<std::string, std::function<Array()>> readers_;
};

/// The array in another type, such as integers for a float input. Throws an Error that starts
/// with `what` if a value would change by more than a float's rounding.
Array converted(Array array, DType dtype, std::string_view what);

}  // namespace dagweft
