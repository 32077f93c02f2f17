#pragma once

#include <dagweft/data/source_reader.hpp>
#include <dagweft/data/tables/column_values.hpp>

// How the columns of a table become an input's numbers.

namespace dagweft {

/// The years since 2000, then the sine and cosine of its place in the year, the week and the day.
inline constexpr int64_t date_width = 7;
inline constexpr int64_t max_one_hot_width = 10'000;

/// Whether the input only says which cells are missing.
bool flags_missing(const InputSpec& input);

/// Whether each category gets its own number in the input, instead of one number for the whole
/// column.
bool is_one_hot(const InputSpec& input, const FittedColumn& column);

/// How many of the input's numbers the column makes.
int64_t encoded_width(const InputSpec& input, const FittedColumn& column);

/// Whether the scaling, which is not empty, leaves the codes of categories and the sines of dates
/// as they are. Only then can an `Encoding` apply it.
bool scales_only_amounts(const InputSpec& input, const FittedInput& fitted, const Scaling& scaling);

/// For `FittedInput::unknown_rate`.
double unknown_rate_of(const InputSpec& input, const FittedInput& fitted);

struct Encoding {
  const ReadJob& job;
  const DataTable& table;
  const InputSpec& input;
  const FittedInput& fitted;
  /// Applied to the first number of each column, while it is still a double. It may be empty.
  const Scaling& scaling;
  /// For each row, the one before it in its series, or -1. Empty if the rows form no series.
  const std::vector<int64_t>& previous_rows;
};

/// Checks and converts every row. `values` has the cells of each of the fitted columns.
SharedSamples encode_columns(const Encoding& encoding, const std::vector<ColumnValues>& values,
                             Sizes shape);

}  // namespace dagweft
