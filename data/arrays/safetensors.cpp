#include <algorithm>
#include <ostream>

#include <fmt/format.h>

#include <dagweft/data/arrays/formats.hpp>
#include <dagweft/data/mapped_file.hpp>
#include <dagweft/support/diagnostic.hpp>
#include <dagweft/support/json.hpp>

// The header's length in eight bytes, a JSON header that places each array, and the elements.

namespace dagweft {
namespace {

constexpr std::string_view metadata_key = "__metadata__";

/// Null for a type that dagweft does not read.
const Element* find_element(std::string_view type) {
  using Kind = Element::Kind;
  static const std::map<std::string_view, Element> elements = {
      {"BOOL", {Kind::boolean, 1}},         {"BF16", {Kind::bfloat, 2}},
      {"F16", {Kind::floating, 2}},         {"F32", {Kind::floating, 4}},
      {"F64", {Kind::floating, 8}},         {"I8", {Kind::signed_integer, 1}},
      {"I16", {Kind::signed_integer, 2}},   {"I32", {Kind::signed_integer, 4}},
      {"I64", {Kind::signed_integer, 8}},   {"U8", {Kind::unsigned_integer, 1}},
      {"U16", {Kind::unsigned_integer, 2}}, {"U32", {Kind::unsigned_integer, 4}},
      {"U64", {Kind::unsigned_integer, 8}}};
  const auto found = elements.find(type);
  return found == elements.end() ? nullptr : &found->second;
}

bool is_list_of_sizes(const Json& json) {
  return json.is_list() && std::ranges::all_of(json.list(), [](const Json& item) {
           return item.is_integer() && item.integer() >= 0;
         });
}

/// Why the array cannot be read; empty if it can. Throws an Error if its entry is damaged.
std::string unknown_type(const std::string& name, const Json& entry) {
  const Json& offsets = entry["data_offsets"];
  if (!entry["dtype"].is_text() || !is_list_of_sizes(entry["shape"]) ||
      !is_list_of_sizes(offsets) || offsets.list().size() != 2 ||
      !std::ranges::is_sorted(offsets.integers())) {
    throw Error(fmt::format("{} has a damaged header", name));
  }
  if (find_element(entry["dtype"].text())) return "";
  return fmt::format("{} has the type {}, which dagweft does not read", name,
                     entry["dtype"].text());
}

StoredArray safetensors_array(const std::string& name, const Json& entry, const Bytes& body) {
  if (const std::string fault = unknown_type(name, entry); !fault.empty()) throw Error(fault);
  const Sizes range = entry["data_offsets"].integers();
  const size_t start = std::min<size_t>(range[0], body.view.size());
  return {name,
          {body.view.substr(start, range[1] - range[0]), body.owner},
          *find_element(entry["dtype"].text()),
          entry["shape"].integers()};
}

Json safetensors_header(std::string_view text, const std::string& name) {
  try {
    return parse_json({.name = name, .text = std::string(text)});
  } catch (const Error& error) {
    throw Error(
        fmt::format("{} has a damaged header: {}", name, error.diagnostics().front().message));
  }
}

struct Contents {
  std::map<std::string, Json> entries;
  Bytes body;
};

Contents safetensors_contents(const std::string& name, const Bytes& bytes, Metadata& metadata) {
  if (bytes.view.size() < 10 || bytes.view[8] != '{') {
    throw Error(fmt::format("{} is not a safetensors file, or is cut short", name));
  }
  const uint64_t length = little_endian(bytes.view.substr(0, 8));
  if (length > bytes.view.size() - 8) {
    throw Error(fmt::format("{} is cut short in its header", name));
  }
  const Json header = safetensors_header(bytes.view.substr(8, length), name);
  Contents contents{.body = {bytes.view.substr(8 + length), bytes.owner}};
  for (const Member& entry : header.object()) {
    if (entry.key != metadata_key) {
      contents.entries[entry.key] = entry.value;
    } else if (entry.value.is_object()) {
      for (const Member& note : entry.value.object()) {
        if (note.value.is_text()) metadata[note.key] = note.value.text();
      }
    }
  }
  return contents;
}

}  // namespace

Archive open_safetensors(const std::string& name, const Bytes& bytes, Metadata& metadata) {
  const Contents contents = safetensors_contents(name, bytes, metadata);
  Archive archive;
  for (const auto& [key, entry] : contents.entries) {
    archive[key] = std::bind_front(safetensors_array, fmt::format("`{}` of {}", key, name), entry,
                                   contents.body);
  }
  return archive;
}

SafetensorsFile::SafetensorsFile(const std::filesystem::path& file) : name_(file) {
  const Bytes bytes = map_file(file);
  size_t claimed = 0;
  const Contents contents = safetensors_contents(file, bytes, metadata_);
  for (const auto& [name, entry] : contents.entries) {
    const std::string subject = fmt::format("`{}` of {}", name, name_);
    if (const std::string fault = unknown_type(subject, entry); !fault.empty()) {
      entries_.push_back({.name = name, .shape = entry["shape"].integers(), .fault = fault});
      readers_[name] = [fault]() -> Array { throw Error(fault); };
      continue;
    }
    const StoredArray stored = safetensors_array(subject, entry, contents.body);
    // Limit the total, since a small file could otherwise claim any amount of data by placing all
    // its arrays on the same bytes.
    claimed += stored.bytes().size();
    if (claimed > bytes.view.size()) {
      throw Error(fmt::format("{} is damaged: its arrays overlap", file.string()));
    }
    entries_.push_back({name, stored.shape(), stored.element().dtype()});
    readers_[name] = [stored] {
      Array array = stored.to_array(stored.element().dtype());
      release_mapped(stored.bytes());
      MappedFile::require_all_unchanged();
      return array;
    };
  }
}

Array SafetensorsFile::read(const std::string& name) const {
  const auto found = readers_.find(name);
  if (found != readers_.end()) return found->second();
  throw Error(fmt::format("{} has no array `{}`", name_, name));
}

Safetensors read_safetensors(const std::filesystem::path& file) {
  const SafetensorsFile opened(file);
  Safetensors result{.metadata = opened.metadata()};
  for (const ArrayEntry& entry : opened.entries()) {
    result.arrays.emplace(entry.name, opened.read(entry.name));
  }
  return result;
}

std::vector<ArrayEntry> write_safetensors_header(std::ostream& out, std::vector<ArrayEntry> entries,
                                                 const Metadata& metadata) {
  // Wider elements go first, so that each is aligned.
  std::ranges::stable_partition(
      entries, [](const ArrayEntry& entry) { return entry.dtype != DType::boolean; });
  std::ranges::stable_partition(entries, &ArrayEntry::is_written_as_doubles);

  std::vector<Member> members;
  if (!metadata.empty()) {
    Object notes;
    for (const auto& [key, value] : metadata) notes.set(key, value);
    members.push_back({std::string(metadata_key), notes});
  }
  int64_t offset = 0;
  for (const ArrayEntry& entry : entries) {
    const bool is_bool = entry.dtype == DType::boolean;
    const int64_t width = entry.is_written_as_doubles ? sizeof(double) : size_of(entry.dtype);
    const int64_t end = offset + product(entry.shape) * width;
    const char* type = is_bool ? "BOOL" : (entry.dtype == DType::int32 ? "I32" : "F32");
    if (entry.is_written_as_doubles) type = "F64";
    members.push_back(
        {entry.name,
         Object{{"dtype", type}, {"shape", entry.shape}, {"data_offsets", Sizes{offset, end}}}});
    offset = end;
  }

  std::string header = to_string(Json(Object(std::move(members))));
  header.resize((header.size() + 7) / 8 * 8, ' ');
  for (int shift = 0; shift < 64; shift += 8) out.put(static_cast<char>(header.size() >> shift));
  out << header;
  return entries;
}

void write_safetensors(std::ostream& out, std::vector<ArrayEntry> entries,
                       const std::function<Array(const std::string&)>& produce,
                       const Metadata& metadata) {
  for (const ArrayEntry& entry : write_safetensors_header(out, std::move(entries), metadata)) {
    write_elements(out, produce(entry.name));
  }
}

void write_safetensors(std::ostream& out, const Arrays& arrays, const Metadata& metadata) {
  std::vector<ArrayEntry> entries;
  for (const auto& [name, array] : arrays) entries.push_back({name, array.shape(), array.dtype()});
  const auto produce = [&](const std::string& name) { return arrays.at(name); };
  write_safetensors(out, std::move(entries), produce, metadata);
}

}  // namespace dagweft
