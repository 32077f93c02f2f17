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

/// Finds a category that a later file spells in another way.
class CategoryIndex {
 public:
  /// `with_values` prepares it for finding by value.
  CategoryIndex(const std::vector<std::string>& categories, bool with_values);

  /// `by_value` matches numbers by their value. That is needed if either file stored them as
  /// numbers, which have no spelling to compare.
  std::vector<size_t> find(const std::string& name, bool by_value) const;

 private:
  NameIndex names_;
  std::map<double, std::vector<size_t>> values_;
};

/// An index for each fitted column, so that reading a few rows takes no longer where there are many
/// categories.
class CategoryIndexes {
 public:
  explicit CategoryIndexes(const Fitted& fitted);

  /// Null unless it is a column of categories in that very `Fitted`.
  const CategoryIndex* of(const FittedColumn& column) const;

 private:
  std::map<const FittedColumn*, CategoryIndex> indexes_;
};

/// Each cell's place in `categories`, or `unknown_category`. `stored` and `index` may be null.
ColumnValues category_values(TableColumn& column, const std::vector<std::string>& categories,
                             const ColumnFormat* stored = nullptr,
                             const CategoryIndex* index = nullptr);

}  // namespace dagweft
