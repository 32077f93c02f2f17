#pragma once

#include <dagweft/data/tables/table_options.hpp>

// From a table in memory to its cells.

namespace dagweft {

/// What is to be read of a table whose columns have types. It depends only on the columns' names,
/// types and oddities.
struct TableOutline {
  DataTable table;  ///< With the chosen columns, but no rows.
  std::vector<ChosenColumn> chosen;
};

TableOutline outline_of(const MemoryTable& table, const TableOptions& options);

/// Hands the table over in parts of about that many cells: at least one part.
void read_table_parts(const MemoryTable& table, const TableOptions& options,
                      int64_t cells_in_a_part, const std::function<void(DataTable)>& consume);

DataTable read_table(const MemoryTable& table, const TableOptions& options);
/// `outline` is that of a table with the same columns, under these options.
DataTable read_table(const MemoryTable& table, const TableOptions& options,
                     const TableOutline& outline);

}  // namespace dagweft
