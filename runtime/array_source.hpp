#pragma once

#include <dagweft/data/array_files.hpp>

namespace dagweft {

/// Named arrays that are fetched one at a time, so that saving or loading a model never needs room
/// for a second copy of it.
struct ArraySource {
  std::vector<ArrayEntry> entries;
  std::function<Array(const std::string& name)> read;
};

ArraySource source_of(Arrays arrays);
/// Keeps the safetensors file open.
ArraySource source_of(const std::filesystem::path& file);
/// The shards that a `model.safetensors.index.json` lists, which lie beside it.
ArraySource source_of_shards(const std::filesystem::path& index);
Arrays read_all(const ArraySource& source);
/// As safetensors, atomically and durably.
void write_arrays(const std::filesystem::path& file, const ArraySource& source,
                  const Metadata& metadata = {});

ArrayEntry entry_of(std::string name, const Array& array);

/// Any bytes as an int32 array, and back, so that text and doubles are stored beside weights.
Array packed(std::string_view bytes);
std::string unpacked(const Array& array);
/// The entry of the array that `packed` makes of those bytes.
ArrayEntry packed_entry(std::string name, std::string_view bytes);
std::vector<double> doubles_of(std::string_view bytes);

}  // namespace dagweft
