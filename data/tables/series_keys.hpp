#pragma once

#include <dagweft/data/tables/fit_columns.hpp>

namespace dagweft {

/// Reads the columns `by` and `sort_by` of `data.window`.
SeriesKeys read_series_keys(const OpenTable& open);

/// The column that a forecaster forecasts. Throws an Error at a cell that is no amount.
Amounts read_amounts(const OpenTable& open, const InputSpec& input);

// As `SourceReader::groups_in` and `times_in`.
std::vector<double> read_groups(const OpenTable& open, const Json& name);
std::vector<double> read_times(const OpenTable& open, const Json& name);

}  // namespace dagweft
