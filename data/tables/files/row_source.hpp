#pragma once

#include <memory>

#include <dagweft/data/tables/files/table_file.hpp>

namespace dagweft {

/// Some rows of the chosen columns.
struct RowBatch {
  std::vector<ColumnBuilder> columns;
  std::vector<int64_t> row_numbers;
};

/// A table's file, read from start to end.
class RowSource {
 public:
  virtual ~RowSource() = default;

  /// The table, with the chosen columns but no rows.
  virtual const DataTable& outline() const = 0;
  /// A guess, for reserving memory.
  virtual int64_t expected_rows() const = 0;
  /// How many the file says that it has; 0 if it does not say.
  virtual int64_t stated_rows() const { return 0; }
  /// The number of the last row read so far, if it starts with a word such as `Total`; else 0.
  virtual int64_t row_named_total() const { return 0; }
  /// The next batches, in order; none at the end.
  virtual std::vector<RowBatch> next() = 0;
};

std::unique_ptr<RowSource> open_csv(const std::filesystem::path& file, const TableOptions& options);
/// If it is `live`, `next` waits for one row, and adds only those that have arrived with it.
std::unique_ptr<RowSource> open_standard_input(const TableOptions& options, bool live);
std::unique_ptr<RowSource> open_workbook(const std::filesystem::path& path,
                                         const TableOptions& options);
/// `csv` is a sheet of that workbook, as `Sheet::to_csv` writes it.
std::unique_ptr<RowSource> open_sheet_text(const std::filesystem::path& file, std::string csv,
                                           const TableOptions& options);
std::unique_ptr<RowSource> open_parquet(const std::filesystem::path& file,
                                        const TableOptions& options);
std::unique_ptr<RowSource> open_parquet_folder(const std::filesystem::path& folder,
                                               const TableOptions& options);

}  // namespace dagweft
