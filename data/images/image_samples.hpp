#pragma once

#include <dagweft/data/images/tiling.hpp>
#include <dagweft/data/source_reader.hpp>

namespace dagweft {

/// The files as the input's images, from 0 to 1: sized, and augmented in training. Each is decoded
/// when first read, and kept while the job's cache has room. They are masks, all checked at once,
/// if the input is not float or `learnt` says so. Named dimensions that are not in `sizes` are
/// added from the first image.
SharedSamples image_samples(const ReadJob& job, const InputSpec& input, const FittedInput& learnt,
                            std::vector<std::string> files, DimensionSizes& sizes);

/// The part of an image of that size that the input, whose samples have that shape, gets to see.
Region seen_region(const InputSpec& input, const Sizes& shape, int64_t height, int64_t width);

/// As `image_samples` outside training, but with that part moved to each file's placement.
SharedSamples image_tiles(const InputSpec& input, const FittedInput& learnt, const Sizes& shape,
                          std::vector<std::string> files, std::vector<TilePlace> placements);

}  // namespace dagweft
