#pragma once

#include <memory>

#include <dagweft/data/tables/table.hpp>

namespace dagweft {

/// Some rows of the chosen columns.
struct RowBatch {
  std::vector<ColumnBuilder> columns;
  std::vector<int64_t> row_numbers;
};

/// A table file, read from start to end. Only its two implementations see Arrow.
class RowSource {
 public:
  virtual ~RowSource() = default;

  /// The table, with the chosen columns but no rows.
  virtual const DataTable& outline() const = 0;
  /// A guess, for reserving memory.
  virtual int64_t expected_rows() const = 0;
  /// How many the file says that it has; 0 if it does not say.
  virtual int64_t stated_rows() const { return 0; }
  /// The next batches, in order; none at the end.
  virtual std::vector<RowBatch> next() = 0;
};

std::unique_ptr<RowSource> open_csv(const std::filesystem::path& file, const TableOptions& options);
std::unique_ptr<RowSource> open_parquet(const std::filesystem::path& file,
                                        const TableOptions& options);

}  // namespace dagweft
