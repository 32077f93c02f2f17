#pragma once

#include <dagweft/data/tables/table.hpp>

// What is read of a table, wherever it comes from.

namespace dagweft {

struct TableOptions {
  /// The columns to read, which also help to find the header. Those that are absent are left out.
  std::vector<std::string> columns;
  bool all_columns = false;
  /// Those among them that are known to hold names.
  std::vector<std::string> text_columns;
  /// Whether a row whose cells are all empty is a row of data. A blank line never is, unless the
  /// table has one column.
  bool keeps_empty_rows = false;
  Json format;  ///< A model's `data.table`.
  int threads = 0;
  std::function<void(const std::string&)> note = [](const std::string&) {};
};

/// A column to read, by its place in the header.
struct ChosenColumn {
  size_t place;
  bool as_text;
};

std::vector<ChosenColumn> choose_columns(const std::vector<std::string>& header,
                                         const TableOptions& options);

/// Drops the units, and empties the missing cells, that a model's `data.table` states.
void apply_table_format(TableColumn& column, const Json& format);

/// Throws an Error unless memory has room for that many cells of the table.
void require_room_for_cells(const std::string& table, int64_t rows, int64_t columns);

}  // namespace dagweft
