#pragma once

#include <dagweft/data/tables/table_options.hpp>

namespace dagweft {

/// Whether it is a Parquet file, or a folder of such parts and no images.
bool is_parquet(const std::filesystem::path& path);

/// Whether its extension is that of delimited text or of a workbook.
bool is_named_as_table(const std::filesystem::path& path);

/// Hands over a CSV, TSV or Parquet table or a sheet, in parts of about that many cells: at least
/// one part, and an empty one only if the table is.
void read_table_parts(const std::filesystem::path& path, const TableOptions& options,
                      int64_t cells_in_a_part, const std::function<void(DataTable)>& consume);

DataTable read_table(const std::filesystem::path& path, const TableOptions& options);

// Delimited text on standard input: all of it, or in parts that hold the rows which have arrived.
DataTable read_standard_input(const TableOptions& options);
void stream_standard_input(const TableOptions& options,
                           const std::function<void(DataTable)>& consume);

}  // namespace dagweft
