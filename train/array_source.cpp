#include <dagweft/train/array_source.hpp>

#include <algorithm>
#include <memory>

#include <dagweft/ir/file.hpp>

namespace dagweft {

ArraySource source_of(Arrays arrays) {
  const auto held = std::make_shared<const Arrays>(std::move(arrays));
  ArraySource source{.read = [held](const std::string& name) { return held->at(name); }};
  for (const auto& [name, array] : *held) source.entries.push_back(entry_of(name, array));
  return source;
}

ArraySource source_of(const std::filesystem::path& file) {
  const auto opened = std::make_shared<const SafetensorsFile>(file);
  return {opened->entries(), [opened](const std::string& name) { return opened->read(name); }};
}

Arrays read_all(const ArraySource& source) {
  Arrays arrays;
  for (const ArrayEntry& entry : source.entries) arrays[entry.name] = source.read(entry.name);
  return arrays;
}

void write_arrays(const std::filesystem::path& file, const ArraySource& source,
                  const Metadata& metadata) {
  write_file(file, [&](std::ostream& out) {
    write_safetensors(out, source.entries, source.read, metadata);
  });
}

ArrayEntry entry_of(std::string name, const Array& array) {
  return {std::move(name), array.shape(), array.dtype()};
}

ArrayEntry packed_entry(std::string name, std::string_view bytes) {
  return {std::move(name), {std::ssize(bytes) / element_bytes + 1}, DType::int32};
}

std::vector<double> doubles_of(std::string_view bytes) {
  std::vector<double> numbers(bytes.size() / sizeof(double));
  bytes.copy(reinterpret_cast<char*>(numbers.data()), numbers.size() * sizeof(double));
  return numbers;
}

// The last byte says how many bytes of padding there are, itself included.
Array packed(std::string_view bytes) {
  Array array(packed_entry({}, bytes).shape, DType::int32);
  std::ranges::copy(std::as_bytes(std::span(bytes)), array.bytes().begin());
  array.bytes().back() = static_cast<std::byte>(array.bytes().size() - bytes.size());
  return array;
}

std::string unpacked(const Array& array) {
  const std::span<const std::byte> bytes = array.bytes();
  const size_t padding = bytes.empty() ? 0 : static_cast<size_t>(bytes.back());
  return {reinterpret_cast<const char*>(bytes.data()),
          bytes.size() - std::min(padding, bytes.size())};
}

}  // namespace dagweft
