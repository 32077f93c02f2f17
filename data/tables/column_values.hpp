#pragma once

#include <span>

#include <dagweft/data/fitted.hpp>
#include <dagweft/data/tables/table.hpp>

// What the cells of a column stand for.

namespace dagweft {

/// How many cells of a column hold each kind of value.
struct ColumnSurvey {
  int64_t missing = 0;
  int64_t numbers = 0;
  int64_t booleans = 0;
  int64_t dates = 0;
  int64_t times = 0;
  int64_t images = 0;
  int64_t sounds = 0;
  int64_t words = 0;

  int64_t filled() const { return numbers + booleans + dates + times + images + sounds + words; }
  /// The kind of most cells. Cells of any other kind are errors, unless the result is `category`.
  FittedColumn::Kind kind() const;
};

ColumnSurvey survey_column(const TableColumn& column);

/// A number for each cell of a column; NaN where it is missing.
struct ColumnValues {
  const TableColumn* column;
  std::vector<double> meanings;  ///< Of each of the column's texts.
  std::vector<double> numbers;   ///< Of each row; empty if the cells' numbers need no change.
  ColumnFormat format;           ///< As this file has it.

  double operator[](int64_t row) const {
    const TableCell cell = column->cells[row];
    if (cell.is_text()) return meanings[cell.text()];
    return numbers.empty() ? cell.number() : numbers[row];
  }
  std::vector<double> all() const;
};

/// The evidence that decides a column's format when its own cells are ambiguous.
struct ColumnContext {
  const DataTable& table;
  const Json& settings;                  ///< The model's `data.table`.
  const ColumnFormat* stored = nullptr;  ///< From training; null when the model first meets data.
  const ColumnFormat* above = nullptr;   ///< From the earlier parts of this file.
  /// `shown_decimal` of the columns that the model reads.
  std::function<char()> decimal_of_file;

  /// Whether the file has another separator than the training file, and so may be of another
  /// locale.
  bool has_other_separator() const {
    return table.separator && stored->separator && table.separator != stored->separator;
  }
};

/// The decimal mark that those columns' numbers show beyond doubt; 0 if none, and `?` if both.
char shown_decimal(std::span<TableColumn* const> columns);

// These throw an Error at the first cell that is something else, or could be read two ways.

ColumnValues number_values(const ColumnContext& context, const TableColumn& column);
ColumnValues boolean_values(const ColumnContext& context, const TableColumn& column);
ColumnValues time_values(const ColumnContext& context, TableColumn& column);
/// In days since 1970.
ColumnValues date_values(const ColumnContext& context, TableColumn& column);

/// For those four. `read` gives the meaning of a text, by its index. `refuse` throws, and is
/// called with the first row whose text has no meaning and is not missing.
ColumnValues read_texts(const TableColumn& column,
                        const std::function<std::optional<double>(size_t)>& read,
                        const std::function<void(int64_t)>& refuse);

}  // namespace dagweft
