#pragma once

#include <dagweft/data/source_reader.hpp>
#include <dagweft/data/tables/files/table_file.hpp>

namespace dagweft {

/// What to read of a table for that job. It refers to the job.
TableOptions table_options(const ReadJob& job);

/// Finds the columns that make each input.
class ColumnChoice {
 public:
  /// Refers to both.
  ColumnChoice(const ReadJob& job, DataTable& table);

  /// Throws an Error at `span` unless exactly one column answers to the name.
  TableColumn& named(const std::string& name, const Span& span = {}) const;
  /// Throws an Error that lists all that training had and the table lacks.
  void require_fitted_columns() const;
  /// The input's columns, by the first rule that applies: those that it was fitted on; those that
  /// its settings name; the one with its own name; for a feature, all that no other input takes.
  std::vector<TableColumn*> of(const InputSpec& input) const;
  /// Those that training had; none if the model is yet to be fitted, or now names other columns.
  const std::vector<FittedColumn>& fitted_columns(const InputSpec& input) const;
  /// Whether it is fitted to just the columns that `of` finds.
  bool has_fitted_columns(const InputSpec& input) const;
  /// Whether the input's settings say that the column holds categories.
  bool is_categorical(const InputSpec& input, const TableColumn& column) const;

 private:
  std::vector<TableColumn*> remaining(const InputSpec& input) const;

  const ReadJob& job_;
  DataTable& table_;
  NameIndex index_;
};

/// Each list is a column's name, or else several with commas between them.
std::vector<std::string> names_in_lists(const DataTable& table,
                                        const std::vector<std::string>& lists);
std::vector<TableColumn*> columns_named(DataTable& table, const std::vector<std::string>& lists);

}  // namespace dagweft
