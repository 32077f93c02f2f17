#pragma once

#include <dagweft/data/source_reader.hpp>

// A model has a fixed number of one-hot positions or embedding rows, but the number of categories
// changes from one export of a table to the next. The commonest categories get the positions, and
// any that are left over are kept for new categories.

namespace dagweft {

/// A column as it is being fitted.
struct CountedColumn {
  FittedColumn* fitted;
  std::vector<int64_t> counts;  ///< The training rows of each category.
  int64_t other_rows = 0;       ///< Those whose category is missing, or got no position.
};

/// Fits the columns' categories to the input's width, if it can without losing most of a column.
void place_one_hot(const ReadJob& job, const std::string& table, const InputSpec& input,
                   std::vector<CountedColumn>& columns);

/// Likewise to the embedding or the classes that an int32 input reaches. Throws an Error if it
/// cannot.
void place_indices(const ReadJob& job, const std::string& table, const InputSpec& input,
                   std::vector<CountedColumn>& columns);

/// How many more categories the column at that place can take.
int64_t room_for_new_categories(const InputSpec& input, const std::vector<FittedColumn>& columns,
                                size_t place);

/// The spare positions that a new model reserves for a column of that many categories.
int64_t spare_places(int64_t categories);

}  // namespace dagweft
