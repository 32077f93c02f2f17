#pragma once

#include <dagweft/data/starter/starter.hpp>
#include <dagweft/data/tables/table.hpp>

// What a table's cells show of `data.table`. It changes what they are, so the table must then be
// read again.

namespace dagweft {

/// Adds the text that stands beside all of the column's numbers. Returns whether there is a new
/// one.
bool add_common_unit(StarterRequest& request, const TableColumn& column);
/// Adds further spellings of a missing value, with a note.
void add_missing_words(StarterRequest& request, const DataTable& table,
                       const std::vector<std::string>& words);

}  // namespace dagweft
