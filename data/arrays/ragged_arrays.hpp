#pragma once

#include <dagweft/data/arrays/stored_array.hpp>
#include <dagweft/data/source_reader.hpp>

// Ragged samples are an array of their lengths, beside an array that holds them either padded to
// one length or end to end.

namespace dagweft {

/// The source's array of that name, if it has one.
using FindArray = std::function<std::optional<StoredArray>(const std::string& name)>;

/// The lengths of the input's samples, if the source gives any for its ragged axis: as
/// `NAME.lengths` of any input with that dimension, or as the model's own length or mask of one.
std::optional<Ragged> stored_lengths(const ReadJob& job, const InputSpec& input,
                                     const FindArray& find);

/// Whether the array's rows are the steps of all samples, and not the samples.
bool lies_end_to_end(const InputSpec& input, const StoredArray& array, const Ragged& ragged);

/// The input as that array's rows hold it: one step, or a sample of any length.
InputSpec spec_of_rows(const InputSpec& input, const StoredArray& array, const Ragged& ragged);

/// Ragged samples from such rows.
SharedSamples joined_steps(const SharedSamples& steps, Ragged ragged);
SharedSamples without_padding(const SharedSamples& padded, Ragged ragged);

}  // namespace dagweft
