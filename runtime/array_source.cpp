#include <dagweft/runtime/array_source.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include <dagweft/support/diagnostic.hpp>
#include <dagweft/support/file.hpp>
#include <dagweft/support/json.hpp>

namespace dagweft {
namespace {

/// An index from elsewhere must not name files in other folders.
std::filesystem::path shard_file(const std::filesystem::path& index, const Member& place) {
  const std::filesystem::path name = place.value.is_text() ? place.value.text() : "";
  if (!name.empty() && name == name.filename()) return index.parent_path() / name;
  throw Error(Code::weights, fmt::format("`{}` must be in a file beside the index", place.key),
              place.value.span);
}

const ArrayEntry& listed_entry(const SafetensorsFile& shard, const Member& place) {
  const auto found = std::ranges::lower_bound(shard.entries(), place.key, {}, &ArrayEntry::name);
  if (found != shard.entries().end() && found->name == place.key) return *found;
  throw Error(Code::weights, fmt::format("`{}` has no array `{}`", place.value.text(), place.key),
              place.value.span, "get the index and all its shards from one version of the model");
}

}  // namespace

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

ArraySource source_of_shards(const std::filesystem::path& index) {
  const Json listing = parse_json({index.string(), read_file(index, max_json_bytes)});
  if (!listing["weight_map"].is_object()) {
    throw Error(Code::weights,
                fmt::format("`{}` is no index of shards: it has no `weight_map`", index.string()));
  }
  using Shard = std::shared_ptr<const SafetensorsFile>;
  std::map<std::filesystem::path, Shard> by_file;
  const auto by_array = std::make_shared<std::map<std::string, Shard>>();
  ArraySource source{
      .read = [by_array](const std::string& name) { return by_array->at(name)->read(name); }};
  for (const Member& place : listing["weight_map"].object()) {
    const std::filesystem::path file = shard_file(index, place);
    Shard& shard = by_file[file];
    if (!shard) shard = std::make_shared<const SafetensorsFile>(file);
    source.entries.push_back(listed_entry(*shard, place));
    by_array->emplace(place.key, shard);
  }
  return source;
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
  return {std::move(name), {std::ssize(bytes) / size_of(DType::int32) + 1}, DType::int32};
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
