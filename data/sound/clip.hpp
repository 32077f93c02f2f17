#pragma once

#include <vector>

#include <dagweft/data/sound/sound_file.hpp>

namespace dagweft {

/// In all channels together, as a model gets it.
inline constexpr int64_t max_clip_values = int64_t{1} << 28;
inline constexpr int64_t max_rate_ratio = 1000;

/// Throws an Error that lists the files that are empty, cut short or in another format.
std::vector<SoundInfo> measure_sounds(const std::vector<std::string>& files, int threads);

/// The rate that most of them have; the highest of equals.
int64_t commonest_rate(const std::vector<SoundInfo>& sounds);

/// The frames that the sound has at that rate. As in torchaudio, it is rounded up.
int64_t frames_at(const SoundInfo& sound, int64_t rate);

/// Throws an Error unless the file, which holds `sound`, can be made into `wanted`.
void require_convertible(const std::string& file, const SoundInfo& sound, const SoundInfo& wanted);

/// The start of the file as floats of [channels, frames], at the wanted rate. Channels are averaged
/// to make one, and one is copied to make several. No more of the file is read than that needs.
std::vector<uint8_t> decode_clip(const std::string& file, const SoundInfo& sound,
                                 const SoundInfo& wanted);

}  // namespace dagweft
