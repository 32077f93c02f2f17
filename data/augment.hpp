#pragma once

#include <dagweft/data/input_spec.hpp>
#include <dagweft/data/samples.hpp>

namespace dagweft {

/// The images at `shape`, which is no larger than theirs: their centres, or in training what the
/// input's `augment` makes of them. The changes depend only on the key and the row, so two inputs
/// with the same settings move alike.
SharedSamples augmented(const InputSpec& input, SharedSamples images, const Sizes& shape);

/// An image's `augment` for its target, which moves with it but keeps its values.
Object geometry_of(Object augment);

}  // namespace dagweft
