#pragma once

#include <dagweft/data/tables/fit_columns.hpp>

namespace dagweft {

/// Reads the columns `by` and `sort_by` of `data.window`.
SeriesKeys read_series_keys(const OpenTable& open);

}  // namespace dagweft
