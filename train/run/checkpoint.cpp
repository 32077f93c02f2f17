#include <dagweft/train/run/checkpoint.hpp>

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>

#include <dagweft/data/arrays/formats.hpp>
#include <dagweft/support/file.hpp>
#include <dagweft/support/version.hpp>

namespace dagweft {
namespace {

constexpr const char* version_key = "dagweft_checkpoint";
constexpr int64_t checkpoint_version = 1;
constexpr const char* identity_key = ":identity";
constexpr const char* checksum_key = ":checksum";

/// A sum of hashes, so the order in which a reader lists the arrays does not matter.
class Checksum {
 public:
  void add(const std::string& name, const Array& array) {
    const std::string label =
        name + to_string(array.shape()) + std::string(to_string(array.dtype()));
    // The format hashes each bool as an int32.
    const std::span<const std::byte> bytes =
        array.dtype() == DType::boolean ? as_bytes(array.ints()) : array.bytes();
    sum_ +=
        XXH3_64bits_withSeed(bytes.data(), bytes.size(), XXH3_64bits(label.data(), label.size()));
  }

  /// A bool for each bit, because bools are the last to be written.
  Array value() const {
    Array bits({64}, DType::boolean);
    for (int bit = 0; bit < 64; ++bit) bits.bools()[bit] = sum_ >> bit & 1;
    return bits;
  }

 private:
  uint64_t sum_ = 0;
};

/// Looks at no array, since a later release may store them in other types.
int64_t stored_version(const std::filesystem::path& file) {
  Metadata metadata;
  open_safetensors(file, map_file(file), metadata);
  const int64_t version = std::strtoll(metadata[version_key].c_str(), nullptr, 10);
  if (version < 1) throw Error(Code::run, "it has no version");
  return version;
}

Checkpoint verified(ArraySource source) {
  const auto is_checksum = [](const ArrayEntry& entry) { return entry.name == checksum_key; };
  const bool has_checksum = std::erase_if(source.entries, is_checksum) == 1;
  Checksum checksum;
  for (const ArrayEntry& entry : source.entries) checksum.add(entry.name, source.read(entry.name));
  if (!has_checksum || source.read(checksum_key) != checksum.value()) {
    throw Error(Code::run, "its checksum does not match");
  }
  Json identity = parse_json({"the checkpoint", unpacked(source.read(identity_key))});
  return {std::move(source), std::move(identity)};
}

/// What `read` returns. If it throws an Error, the checkpoint is damaged.
auto or_damaged(const std::string& name, const auto& read) {
  try {
    return read();
  } catch (const Error& cause) {
    throw DamagedCheckpoint(Diagnostics{{.message = name + " is damaged",
                                         .notes = {cause.diagnostics()[0].message},
                                         .code = Code::run}});
  }
}

}  // namespace

void write_checkpoint(const std::filesystem::path& file, const Checkpoint& checkpoint) {
  const Array identity = packed(to_string(checkpoint.identity));
  Checksum checksum;
  ArraySource contents{checkpoint.state.entries, [&](const std::string& name) {
                         if (name == checksum_key) return checksum.value();
                         Array array =
                             name == identity_key ? identity : checkpoint.state.read(name);
                         checksum.add(name, array);
                         return array;
                       }};
  contents.entries.push_back(entry_of(identity_key, identity));
  contents.entries.push_back(entry_of(checksum_key, checksum.value()));
  write_arrays(file, contents, {{version_key, std::to_string(checkpoint_version)}});
}

Checkpoint read_checkpoint(const std::filesystem::path& file) {
  const std::filesystem::path shown = shown_path(file);
  const std::string name = fmt::format("the checkpoint `{}`", shown.string());
  require_readable_version(name, or_damaged(name, [&] { return stored_version(shown); }),
                           checkpoint_version);
  return or_damaged(name, [&] { return verified(source_of(shown)); });
}

}  // namespace dagweft
