#pragma once

#include <dagweft/ir/array.hpp>

// Samples that differ in length along their first axis. `Arrays` holds them end to end under their
// name, with their lengths under `NAME.lengths`.

namespace dagweft {

/// Adds those two arrays. Throws an Error unless the samples agree in type and in their other axes.
void add_ragged(Arrays& arrays, const std::string& name, const std::vector<Array>& samples);

/// The samples again, as of an output of `predict`. Throws an Error if it is not ragged.
std::vector<Array> ragged_samples(const Arrays& arrays, const std::string& name);

}  // namespace dagweft
