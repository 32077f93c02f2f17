#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

// What images and sounds share: each sample is a file that must be decoded.

namespace dagweft {

/// Files, each decoded when it is first read, and kept while the cache has room.
class DecodedFiles {
 public:
  using Decoded = std::shared_ptr<const std::vector<uint8_t>>;
  using Decoder = std::function<std::vector<uint8_t>(const std::string& file)>;

  /// `cache_room` is the bytes that are left, which others may share.
  DecodedFiles(std::vector<std::string> files, std::shared_ptr<std::atomic<int64_t>> cache_room);
  DecodedFiles(const DecodedFiles&) = delete;
  DecodedFiles& operator=(const DecodedFiles&) = delete;
  ~DecodedFiles();

  int64_t size() const { return std::ssize(files_); }
  /// Any number of threads may call it at once.
  Decoded get(int64_t index, const Decoder& decode) const;
  uint64_t fingerprint() const;

 private:
  std::vector<std::string> files_;
  std::shared_ptr<std::atomic<int64_t>> cache_room_;
  mutable std::mutex mutex_;
  mutable std::vector<Decoded> cache_;
};

/// Checks each of `count` files, and throws one Error that lists those that `check` threw for.
/// `kind` is what they are, such as "images", and `formats` what they may be in.
void check_each_file(int64_t count, std::string_view kind, std::string_view formats, int threads,
                     const std::function<void(int64_t index)>& check);

}  // namespace dagweft
