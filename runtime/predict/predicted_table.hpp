#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace dagweft {

/// A column of the table that `dagweft predict` writes.
struct PredictedColumn {
  enum class Kind { number, integer, text, label };

  std::string name;
  Kind kind = Kind::number;
  /// One for each row, and NaN where the cell is empty. For texts and labels, a place in `texts`.
  std::vector<double> values = {};
  /// For labels, all the classes that there are.
  std::vector<std::string> texts = {};

  /// Of a column of texts or labels.
  std::string_view text_at(int64_t row) const;
};

struct PredictedTable {
  std::vector<PredictedColumn> columns;

  /// Throws an Error if there is none of that name.
  const PredictedColumn& operator[](std::string_view name) const;
};

}  // namespace dagweft
