#pragma once

#include <dagweft/data/sound/clip.hpp>
#include <dagweft/data/source_reader.hpp>

namespace dagweft {

/// Files that are known to be whole, with what each holds.
struct Sounds {
  std::vector<std::string> files;
  std::vector<SoundInfo> infos;
};

/// The rate at which an input gets its sounds: its `sample_rate`, else that of the
/// `mel_spectrogram` that reads it, else that of earlier training, else the commonest of the files.
int64_t choose_sample_rate(const ReadJob& job, const InputSpec& input, const Sounds& sounds);

/// The files at the rate that was `learnt`, each at its own length or at the most that the input
/// takes. Each is decoded when first read, and kept while the job's cache has room. A named
/// dimension of channels that is not in `sizes` is added, as the most that a file has.
SharedSamples sound_samples(const ReadJob& job, const InputSpec& input, const FittedInput& learnt,
                            const Sounds& sounds, DimensionSizes& sizes);

}  // namespace dagweft
