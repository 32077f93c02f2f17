#pragma once

#include <dagweft/data/source_reader.hpp>

// Samples that differ in length, and the masks and lengths that describe them to a model.

namespace dagweft {

/// The axis of a sample along which the input's length may vary: the first named one, else 0.
size_t ragged_axis(const InputSpec& input);

/// Moves a sample's values apart, so that its `length` along the ragged axis becomes `padded`, and
/// fills the gaps. `values` must have room for that.
void pad_sample(const Samples& samples, int64_t length, int64_t padded, int32_t pad_bits,
                void* values);

/// Adds an input's samples. If they are ragged, that settles their dimension and how they are
/// padded. `place_of` names a sample in the Error for a length that the model cannot take.
void add_input(const Network& network, const InputSpec& input, SharedSamples samples,
               const std::function<std::string(int64_t)>& place_of, Dataset::Contents& contents);

/// Adds an input that has `mask_of` or `length_of`, after the input that it describes.
void add_measure(const InputSpec& measure, const InputSpec& described, Dataset::Contents& contents);

/// Adds the `length_input` of each ragged dimension, and of those that were ragged in training.
void add_length_inputs(const Fitted& fitted, Dataset::Contents& contents);

}  // namespace dagweft
