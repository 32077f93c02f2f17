#pragma once

#include <sndfile.h>

#include <cmath>
#include <numbers>

#include <dagweft/support/file.hpp>
#include <dagweft/tests/scratch.hpp>

namespace dagweft::testing {

/// A sine that swells and fades, so that it is the same sound at any rate.
struct Tone {
  int rate = 8000;
  double hertz = 440;
  double seconds = 0.5;
  std::vector<double> gains = {1};  ///< Of each channel.
  int format = SF_FORMAT_WAV | SF_FORMAT_PCM_16;

  /// Interleaved.
  std::vector<double> samples() const {
    std::vector<double> values;
    for (int frame = 0; frame < seconds * rate; ++frame) {
      const double angle = std::numbers::pi * frame / rate;
      const double swell = std::sin(angle / seconds);
      for (const double gain : gains)
        values.push_back(gain * 0.5 * swell * swell * std::sin(2 * hertz * angle));
    }
    return values;
  }

  std::string bytes() const {
    const Scratch folder;
    SF_INFO info{.samplerate = rate, .channels = static_cast<int>(gains.size()), .format = format};
    SNDFILE* const file = sf_open((folder / "tone").c_str(), SFM_WRITE, &info);
    const std::vector<double> values = samples();
    sf_write_double(file, values.data(), std::ssize(values));
    sf_close(file);
    return read_file(folder / "tone");
  }
};

}  // namespace dagweft::testing
