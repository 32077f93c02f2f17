#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include <dagweft/support/diagnostic.hpp>

struct sf_private_tag;  // NOLINT(readability-identifier-naming): libsndfile's name.

namespace dagweft {

inline constexpr std::string_view sound_formats = "WAV, FLAC or Ogg";

/// What a file holds. A frame is one value for each channel.
struct SoundInfo {
  int64_t rate = 0;
  int64_t channels = 0;
  int64_t frames = 0;

  bool operator==(const SoundInfo& other) const = default;
};

/// Reads a file in one of `sound_formats`, whatever its name. Each Error names the file.
class SoundFile {
 public:
  explicit SoundFile(std::string name);

  int64_t rate() const { return info_.rate; }
  int64_t channels() const { return info_.channels; }

  /// Throws an Error if the file is cut short or has no frames. It reads only the end of most
  /// files, so damage within shows later. Nothing can be read afterwards.
  SoundInfo measure() &&;

  /// Fills `frames` with the next ones, interleaved, at a full scale of 1. Throws an Error if the
  /// file has fewer, or if a value is not finite or is far beyond that scale.
  void read(std::span<float> frames);

 private:
  Error damaged(std::string_view cause) const;
  bool has_whole_data_chunk() const;
  bool has_last_page() const;
  int64_t count_frames();

  std::string name_;
  SoundInfo info_;
  int container_ = 0;
  int64_t position_ = 0;
  std::unique_ptr<sf_private_tag, int (*)(sf_private_tag*)> file_;
};

}  // namespace dagweft
