#include <dagweft/data/decoded_files.hpp>

#include <algorithm>

#include <fmt/format.h>

#include <dagweft/data/files.hpp>
#include <dagweft/support/file.hpp>
#include <dagweft/support/parallel.hpp>

namespace dagweft {

DecodedFiles::DecodedFiles(std::vector<std::string> files,
                           std::shared_ptr<std::atomic<int64_t>> cache_room)
    : files_(std::move(files)), cache_room_(std::move(cache_room)), cache_(files_.size()) {}

DecodedFiles::~DecodedFiles() {
  for (const Decoded& bytes : cache_) *cache_room_ += bytes ? std::ssize(*bytes) : 0;
}

// Nothing is evicted: under shuffling, no file is likelier to come next than another.
DecodedFiles::Decoded DecodedFiles::get(int64_t index, const Decoder& decode) const {
  if (const std::scoped_lock lock(mutex_); cache_[index]) return cache_[index];
  Decoded bytes = std::make_shared<const std::vector<uint8_t>>(decode(files_[index]));
  const std::scoped_lock lock(mutex_);
  if (!cache_[index] && *cache_room_ >= std::ssize(*bytes)) {
    *cache_room_ -= std::ssize(*bytes);
    cache_[index] = bytes;
  }
  return bytes;
}

uint64_t DecodedFiles::fingerprint() const {
  uint64_t hash = 0;
  for (const std::string& file : files_) hash = hash_bytes(read_file(file), hash);
  return hash;
}

void check_each_file(int64_t count, std::string_view kind, std::string_view formats, int threads,
                     const std::function<void(int64_t)>& check) {
  constexpr size_t most_listed = 50;
  std::vector<std::string> faults(count);
  run_jobs(count, threads, [&](int64_t index) {
    try {
      check(index);
    } catch (const Error& error) {
      faults[index] = error.diagnostics()[0].message;
    }
  });
  std::erase(faults, "");
  if (faults.empty()) return;
  if (faults.size() == 1)
    throw Error(faults[0], {}, fmt::format("remove it, or replace it with a {} file", formats));
  Diagnostic all{
      .message = fmt::format("{} of the {} {} cannot be read", faults.size(), count, kind),
      .help = fmt::format("remove them, or replace them with {} files", formats)};
  faults.resize(std::min(faults.size(), most_listed));
  all.notes = std::move(faults);
  throw Error(Diagnostics{all});
}

}  // namespace dagweft
