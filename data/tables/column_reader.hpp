#pragma once

#include <mutex>

#include <dagweft/data/tables/column_choice.hpp>
#include <dagweft/data/tables/column_values.hpp>

namespace dagweft {

/// Reads the cells of a table's columns for a job. Refers to all that it is given.
class ColumnReader {
 public:
  ColumnReader(const ReadJob& job, const DataTable& table, const ColumnChoice& choice)
      : job_(job), table_(table), choice_(choice) {}

  /// What the column is to that input, by its settings and by all of its cells.
  FittedColumn::Kind kind_of(const InputSpec& input, const TableColumn& column) const;
  /// By the format that is fitted, or else by one that the cells and the settings decide.
  ColumnValues values_of(TableColumn& column, const FittedColumn& fitted);
  /// The same for each, on several threads.
  std::vector<ColumnValues> values_of(const std::vector<TableColumn*>& columns,
                                      const std::vector<FittedColumn>& fitted);

 private:
  std::vector<TableColumn*> telling_columns() const;
  char decimal_of_file();

  const ReadJob& job_;
  const DataTable& table_;
  const ColumnChoice& choice_;
  std::once_flag has_decimal_of_file_;
  char decimal_of_file_ = 0;
  std::mutex formats_mutex_;
};

}  // namespace dagweft
