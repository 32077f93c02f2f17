#pragma once

#include <dagweft/data/source_reader.hpp>

namespace dagweft {

/// The rows of a source, series by series and oldest first. A row's place is its rank in that
/// order.
struct SeriesOrder {
  /// The source's row at each place; empty if that is the place itself.
  std::vector<int64_t> rows;
  std::vector<int64_t> ends;       ///< The place after each series.
  std::vector<std::string> names;  ///< Of each series; empty if no column tells them apart.
  /// The place after each run of rows without a gap. It holds all of `ends`.
  std::vector<int64_t> breaks;
  FittedSeries fitted;

  int64_t row_at(int64_t place) const { return rows.empty() ? place : rows[place]; }
  /// A window that stands in for a short series may reach past the first or the last row.
  int64_t nearest_row(int64_t place) const {
    return row_at(std::clamp<int64_t>(place, 0, ends.back() - 1));
  }
  /// For each row, the one before it in its series, or -1.
  std::vector<int64_t> previous_rows() const;
};

/// Without looking for gaps.
SeriesOrder sorted_rows(const SeriesKeys& keys, int64_t count);

/// The first two rows of one series that have the same time.
std::optional<std::pair<int64_t, int64_t>> find_twin_rows(const SeriesKeys& keys,
                                                          const SeriesOrder& order);
Error twin_rows(const Object& window, const SourceReader& reader, int64_t first, int64_t second);

/// Throws an Error if a series has two rows of one time.
SeriesOrder order_series(const ReadJob& job, const Object& window, SourceReader& reader);

}  // namespace dagweft
