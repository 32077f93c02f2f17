#pragma once

#include <dagweft/ir/array.hpp>
#include <dagweft/runtime/batch.hpp>

namespace dagweft {

/// One output for some samples. Its first axis is the samples; or, if it is ragged, the steps of
/// all of them, end to end.
struct OutputRows {
  Array values;
  std::vector<int64_t> lengths;  ///< Of each sample; empty unless it is ragged.
};

/// The axis of an output whose length differs from sample to sample, if any. Throws an Error if it
/// has several.
std::optional<size_t> ragged_axis_of(const Port& output, const Dataset& data);

/// Each sample's part of a batch's output, cut to its own length. That axis then comes first.
std::vector<OutputRows> split_by_sample(const Array& values, const Port& output,
                                        const Batch& batch);

/// There must be at least one part.
OutputRows joined(std::span<const OutputRows> parts);

/// The reverse of that, for lengths that add up to the first axis.
std::vector<Array> split_at_lengths(const Array& values, std::span<const int32_t> lengths);

Array lengths_array(const OutputRows& rows);

}  // namespace dagweft
