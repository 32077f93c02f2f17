#pragma once

#include <dagweft/data/dataset.hpp>
#include <dagweft/runtime/loaded_model.hpp>

namespace dagweft {

/// `bins + 1` edges from the least value to the greatest, with about as many values in each bin.
/// Where values repeat, the bins that they would empty go to the rarer values.
std::vector<float> quantile_edges(std::vector<float> values, int64_t bins);

/// Fits each `quantile_bins` layer to the rows. One with trained weights keeps its edges, and only
/// widens its range, so that it predicts as before on what it knew.
void fit_bin_edges(LoadedModel& loaded, const Dataset& rows);

}  // namespace dagweft
