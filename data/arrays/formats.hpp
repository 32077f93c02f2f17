#pragma once

#include <functional>

#include <dagweft/data/array_files.hpp>
#include <dagweft/data/arrays/stored_array.hpp>

// Each parser checks every offset and size against the file's size, and throws an Error that names
// the file.

namespace dagweft {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

/// What an .npy or IDX file says before its elements.
struct ArrayHeader {
  size_t size;  ///< Its own, in bytes.
  Element element;
  Sizes shape;
  StoredArray::Order order = StoredArray::Order::row_major;
};

ArrayHeader npy_header(const std::string& name, std::string_view file);
ArrayHeader idx_header(const std::string& name, std::string_view file);

/// Of either format.
StoredArray parse_array(const std::string& name, const Bytes& bytes);

/// As `FileStream::append_to`.
using Unpack = std::function<bool(std::string& bytes, size_t count)>;
/// The same, from a compressed stream of `packed_size` bytes. It unpacks only as much as the header
/// states, and only if that size is plausible and fits in memory.
StoredArray unpack_array(const std::string& name, int64_t packed_size, const Unpack& unpack);

/// Of either format, gzipped or not.
StoredArray open_array(const std::filesystem::path& file);

/// A file's arrays by name. Each is opened only on demand, so one that cannot be read is harmless
/// unless it is needed.
using Archive = std::map<std::string, std::function<StoredArray()>, std::less<>>;

Archive open_npz(const std::string& name, const Bytes& bytes);
Archive open_safetensors(const std::string& name, const Bytes& bytes, Metadata& metadata);

void write_npy_header(std::ostream& out, const ArrayEntry& entry);
/// Returns the entries in the order in which their elements must follow.
std::vector<ArrayEntry> write_safetensors_header(std::ostream& out, std::vector<ArrayEntry> entries,
                                                 const Metadata& metadata);
/// Little-endian and row-major, as NumPy and safetensors store them.
void write_elements(std::ostream& out, const Array& array);

}  // namespace dagweft
