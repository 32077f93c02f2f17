#pragma once

#include <dagweft/data/tables/table.hpp>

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

/// Whether it is a Parquet file, or a folder of such parts and no images.
bool is_parquet(const std::filesystem::path& path);

/// Whether its extension is that of delimited text or of a workbook.
bool is_named_as_table(const std::filesystem::path& path);

/// Hands over a CSV, TSV or Parquet table or a sheet, in parts of about that many cells: at least
/// one part, and an empty one only if the table is.
void read_table_parts(const std::filesystem::path& path, const TableOptions& options,
                      int64_t cells_in_a_part, const std::function<void(DataTable)>& consume);

DataTable read_table(const std::filesystem::path& path, const TableOptions& options);

}  // namespace dagweft
