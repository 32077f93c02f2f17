#pragma once

#include <dagweft/data/tables/column_values.hpp>

// A category is identified by its text, ignoring surrounding spaces, the case of a word and a final
// `.0`.

namespace dagweft {

/// Sorted: numbers first and by value, then by code point.
struct Categories {
  std::vector<std::string> names;
  std::vector<int64_t> counts;
};

Categories categories_in(TableColumn& column);
Categories categories_in(TableColumn& column, std::span<const int64_t> rows);

inline constexpr double unknown_category = -1;

/// Each cell's place in `categories`, or `unknown_category`. `stored` may be null.
ColumnValues category_values(TableColumn& column, const std::vector<std::string>& categories,
                             const ColumnFormat* stored = nullptr);

}  // namespace dagweft
