#pragma once

#include <dagweft/train/explain/held_rows.hpp>

// The baseline of attributions. It is an object with, for each input, the values of one step.

namespace dagweft {

/// Each category at its commonest, and each other feature at the cell nearest to its median.
Json typical_row(const Features& features, const Dataset& data);
/// For a run to keep. Null if the model cannot be explained.
Json typical_row(const LoadedModel& loaded, const Dataset& training);

/// Whether the row has a value for each place of each input.
bool is_row_of(const Features& features, const Json& row);

}  // namespace dagweft
