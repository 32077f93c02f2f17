#include <dagweft/data/sound/clip.hpp>

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <numeric>

#include <fmt/format.h>
#include <soxr.h>

#include <dagweft/data/decoded_files.hpp>
#include <dagweft/ir/types.hpp>

namespace dagweft {
namespace {

/// A file's frames, a block at a time, with at most as many channels as are wanted. Silence follows
/// them, which lets a resampler finish.
class MixedFrames {
 public:
  static constexpr int64_t block = 4096;

  MixedFrames(const std::string& name, const SoundInfo& sound, int64_t wanted_channels)
      : file_(name), left_(sound.frames), channels_(std::min(sound.channels, wanted_channels)) {
    if (file_.rate() != sound.rate || file_.channels() != sound.channels)
      throw Error(fmt::format("{} has changed while it was in use", name));
  }

  int64_t channels() const { return channels_; }

  std::span<const float> next() {
    const int64_t given = file_.channels();
    const int64_t count = std::min(block, left_);
    values_.assign(block * given, 0);
    file_.read(std::span(values_).first(count * given));
    left_ -= count;
    for (int64_t frame = 0; given > channels_ && frame < block; ++frame) {
      const float* const first = &values_[frame * given];
      values_[frame] = std::accumulate(first, first + given, 0.0F) / static_cast<float>(given);
    }
    return std::span(values_).first(block * channels_);
  }

 private:
  SoundFile file_;
  int64_t left_;
  int64_t channels_;
  std::vector<float> values_;
};

/// The same at another rate.
class ResampledFrames {
 public:
  ResampledFrames(MixedFrames& source, int64_t from, int64_t to)
      : source_(source), values_(MixedFrames::block * source.channels()) {
    if (from == to) return;
    // soxr sets up its shared tables, unguarded, when a resampler first needs them.
    static std::mutex mutex;
    const std::scoped_lock lock(mutex);
    soxr_error_t fault = nullptr;
    soxr_.reset(soxr_create(static_cast<double>(from), static_cast<double>(to), source.channels(),
                            &fault, nullptr, nullptr, nullptr));
    require_no(fault);
  }

  /// It may be empty while the filter fills.
  std::span<const float> next() {
    if (!soxr_) return source_.next();
    if (pending_.empty()) pending_ = source_.next();
    const size_t channels = source_.channels();
    size_t used = 0;
    size_t made = 0;
    require_no(soxr_process(soxr_.get(), pending_.data(), pending_.size() / channels, &used,
                            values_.data(), MixedFrames::block, &made));
    pending_ = pending_.subspan(used * channels);
    return std::span(values_).first(made * channels);
  }

 private:
  static void require_no(soxr_error_t fault) {
    if (fault) throw Error(fmt::format("cannot resample: {}", fault));
  }

  MixedFrames& source_;
  std::span<const float> pending_;
  std::vector<float> values_;
  std::unique_ptr<soxr, void (*)(soxr_t)> soxr_{nullptr, soxr_delete};
};

}  // namespace

std::vector<SoundInfo> measure_sounds(const std::vector<std::string>& files, int threads) {
  std::vector<SoundInfo> sounds(files.size());
  check_each_file(std::ssize(files), "sounds", sound_formats, threads,
                  [&](int64_t index) { sounds[index] = SoundFile(files[index]).measure(); });
  return sounds;
}

int64_t commonest_rate(const std::vector<SoundInfo>& sounds) {
  std::map<int64_t, int64_t, std::greater<>> counts;
  for (const SoundInfo& sound : sounds) ++counts[sound.rate];
  return std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })
      ->first;
}

int64_t frames_at(const SoundInfo& sound, int64_t rate) {
  // The product saturates, and is then far past the limit.
  return (product(Sizes{sound.frames, rate}) - 1) / sound.rate + 1;
}

void require_convertible(const std::string& file, const SoundInfo& sound, const SoundInfo& wanted) {
  if (sound.channels != wanted.channels && sound.channels > 1 && wanted.channels > 1) {
    throw Error(fmt::format("{} has {} channels, and there is no one way to make {} of those", file,
                            sound.channels, wanted.channels),
                {}, fmt::format("save it with {} channels, or with one", wanted.channels));
  }
  if (std::max(sound.rate, wanted.rate) > max_rate_ratio * std::min(sound.rate, wanted.rate)) {
    throw Error(fmt::format("{} is at {} Hz, which is past the limit of a factor of {} from {} Hz",
                            file, sound.rate, max_rate_ratio, wanted.rate));
  }
  if (wanted.frames > max_clip_values / wanted.channels) {
    throw Error(fmt::format("{} lasts {} s, which at {} Hz is more than the limit of {} values",
                            file, sound.frames / sound.rate, wanted.rate, max_clip_values),
                {}, "cut it into clips, or give the input a fixed length");
  }
}

std::vector<uint8_t> decode_clip(const std::string& file, const SoundInfo& sound,
                                 const SoundInfo& wanted) {
  MixedFrames mixed(file, sound, wanted.channels);
  ResampledFrames frames(mixed, sound.rate, wanted.rate);
  const int64_t given = mixed.channels();
  std::vector<uint8_t> planes(wanted.channels * wanted.frames * sizeof(float));
  for (int64_t done = 0; done < wanted.frames;) {
    const std::span<const float> block = frames.next();
    const int64_t count = std::min(std::ssize(block) / given, wanted.frames - done);
    for (int64_t channel = 0; channel < wanted.channels; ++channel) {
      const float* const in = block.data() + channel % given;
      uint8_t* const out = &planes[(channel * wanted.frames + done) * sizeof(float)];
      for (int64_t at = 0; at < count; ++at)
        std::memcpy(out + at * sizeof(float), in + at * given, sizeof(float));
    }
    done += count;
  }
  return planes;
}

}  // namespace dagweft
