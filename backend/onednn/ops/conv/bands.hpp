#pragma once

#include <dagweft/backend/onednn/conv_geometry.hpp>

// Cuts a convolution into smaller ones, for when there are too few samples to split among threads.

namespace dagweft::onednn {

/// A range of lines and of channels of a convolution's images, as a convolution of its own. A line
/// is a slice at one index of the first spatial axis.
struct Band {
  /// Where it starts within the whole's input or output.
  struct Corner {
    int64_t line = 0;
    int64_t channel = 0;
  };

  Geometry geometry;
  Corner input;
  Corner output;
};

using Bands = std::vector<Band>;

/// Which of the input and the output is cut without overlap. On the other side, bands may overlap.
enum class Side { input, output };

/// Cuts each band into that many, or into as many as it has lines. Empty if some lines meet only
/// padding, and so make no convolution.
Bands cut_lines(const Bands& bands, Side side, int64_t parts);

/// Cuts each band into that many, or as many as have whole vectors of channels. A grouped
/// convolution is cut between its groups, which divides both sides.
Bands cut_channels(const Bands& bands, Side side, int64_t parts);

}  // namespace dagweft::onednn
