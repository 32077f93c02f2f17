#pragma once

#include <dagweft/data/tables/fit_columns.hpp>

namespace dagweft {

/// Reads the columns `by` and `sort_by` of `data.window`.
SeriesKeys read_series_keys(const OpenTable& open);

// As `SourceReader::groups_in` and `times_in`.
std::vector<double> read_groups(const OpenTable& open, const Json& name);
std::vector<double> read_times(const OpenTable& open, const Json& name);

}  // namespace dagweft
