#pragma once

#include <dagweft/data/forecast/series_grid.hpp>

// What the times and the values of a table say of its rhythm.

namespace dagweft {

/// The longest step that nearly all rows keep to, and the days and hours in which there are any.
/// Empty if no series has two rows.
std::optional<Frequency> find_frequency(const SeriesKeys& keys, const SeriesOrder& order);

struct Seasons {
  int64_t length = 1;  ///< 1 if there is no season.
  /// The length of another cycle, which the correction looks back by; 0 if there is none.
  int64_t other = 0;
  std::string reason;
};

/// By the calendar, and by the values where that leaves a choice.
Seasons find_seasons(const SeriesGrid& grid);

/// The steps in the series that the median step belongs to.
int64_t typical_length(const SeriesGrid& grid);

}  // namespace dagweft
