#include <dagweft/data/sound/sound_samples.hpp>

#include <algorithm>
#include <functional>

#include <fmt/format.h>

#include <dagweft/data/decoded_files.hpp>
#include <dagweft/ir/op.hpp>

namespace dagweft {
namespace {

class DecodedSounds final : public Samples {
 public:
  DecodedSounds(Sizes shape, Ragged ragged, int64_t rate, const Sounds& sounds,
                std::shared_ptr<std::atomic<int64_t>> cache_room)
      : Samples(std::move(shape), std::move(ragged)),
        rate_(rate),
        infos_(sounds.infos),
        files_(sounds.files, std::move(cache_room)) {}

  void read(Rows rows, void* destination, AugmentationKey /*key*/) const override {
    auto* out = static_cast<uint8_t*>(destination);
    for (const int64_t row : rows) {
      const SoundInfo wanted{rate_, size() / shape().back(), ragged()->lengths[row]};
      const DecodedFiles::Decoded clip = files_.get(
          row, [&](const std::string& file) { return decode_clip(file, infos_[row], wanted); });
      out = std::ranges::copy(*clip, out).out;
    }
  }

  uint64_t fingerprint() const override { return files_.fingerprint(); }

 private:
  int64_t rate_;
  std::vector<SoundInfo> infos_;
  DecodedFiles files_;
};

/// The input's `sample_rate`, or that of the first `mel_spectrogram` that follows from it, or 0.
int64_t stated_rate(const ReadJob& job, const InputSpec& input) {
  if (!input["sample_rate"].is_null()) return input["sample_rate"].integer();
  const Network& network = job.request->network;
  std::vector<bool> follows(network.parts.size());
  for (size_t index = 0; index < network.parts.size(); ++index) {
    const LayerInstance& part = network.parts[index];
    const auto is_follower = [&](const LayerInstance::Link& link) { return follows[link.part]; };
    follows[index] = part.kind == LayerInstance::Kind::input
                         ? part.origin->path == input.name
                         : std::ranges::any_of(part.inputs, is_follower);
    if (follows[index] && part.origin->def && part.origin->def->id == OpId::mel_spectrogram)
      return part.attributes["sample_rate"].integer();
  }
  return 0;
}

int64_t channels_for(const InputSpec& input, const Sounds& sounds, DimensionSizes& sizes) {
  if (input.shape.size() == 1) return 1;
  if (input.shape[0].fixed()) return input.shape[0].size;
  const int64_t most = std::ranges::max(sounds.infos, {}, &SoundInfo::channels).channels;
  return sizes.emplace(input.shape[0].name(), most).first->second;
}

/// The frames of each sound, up to the input's fixed length and its `max_length`.
Sizes lengths_for(const ReadJob& job, const InputSpec& input, int64_t rate, const Sounds& sounds) {
  int64_t most = input.shape.back().fixed() ? input.shape.back().size : INT64_MAX;
  if (!input["max_length"].is_null()) most = std::min(most, input["max_length"].integer());
  Sizes lengths;
  for (const SoundInfo& sound : sounds.infos) lengths.push_back(frames_at(sound, rate));
  if (const int64_t cut = std::ranges::count_if(lengths, std::bind_front(std::less(), most))) {
    job.note(fmt::format(
        "{} of the {} sounds are longer than the {:g} s that `{}` takes, and are cut", cut,
        lengths.size(), static_cast<double>(most) / static_cast<double>(rate), input.name));
  }
  for (int64_t& length : lengths) length = std::min(length, most);
  return lengths;
}

}  // namespace

int64_t choose_sample_rate(const ReadJob& job, const InputSpec& input, const Sounds& sounds) {
  if (const int64_t rate = stated_rate(job, input); rate > 0) return rate;
  const int64_t inherited = job.inherited(input).sample_rate;
  return inherited > 0 ? inherited : commonest_rate(sounds.infos);
}

SharedSamples sound_samples(const ReadJob& job, const InputSpec& input, const FittedInput& learnt,
                            const Sounds& sounds, DimensionSizes& sizes) {
  if (input.dtype != DType::float32 || input.shape.empty() || input.shape.size() > 2)
    throw input.mismatch("sounds need float32 [batch, time] or [batch, channels, time]", sizes);
  if (input.shape.size() == 2 && !input.shape[0].fixed() && input.shape[1].fixed())
    throw input.mismatch("a sound's channels come first, and time last", sizes);
  if (!input["augment"].is_null())
    throw Error(fmt::format("`augment` is for images, but `{}` is a sound", input.name),
                input["augment"].span);
  const int64_t rate = learnt.sample_rate > 0 ? learnt.sample_rate : stated_rate(job, input);
  if (rate == 0) {
    throw Error(fmt::format("`{}` was not trained on sound files, so its sample rate is unknown",
                            input.name),
                input.span, fmt::format("state it as `data.inputs.{}.sample_rate`", input.name));
  }
  const int64_t channels = channels_for(input, sounds, sizes);
  Sizes lengths = lengths_for(job, input, rate, sounds);
  for (size_t row = 0; row < lengths.size(); ++row)
    require_convertible(sounds.files[row], sounds.infos[row], {rate, channels, lengths[row]});
  const Sizes shape = input.shape.size() == 1 ? Sizes{1} : Sizes{channels, 1};
  return std::make_shared<DecodedSounds>(shape, Ragged{shape.size() - 1, std::move(lengths)}, rate,
                                         sounds, job.cache_room);
}

}  // namespace dagweft
