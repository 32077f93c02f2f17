#pragma once

#include <dagweft/data/fitted.hpp>
#include <dagweft/data/tables/table.hpp>

namespace dagweft {

/// How many cells of a column hold each kind of value.
struct ColumnSurvey {
  int64_t missing = 0;
  int64_t numbers = 0;
  int64_t booleans = 0;
  int64_t dates = 0;
  int64_t times = 0;
  int64_t images = 0;
  int64_t words = 0;

  int64_t filled() const { return numbers + booleans + dates + times + images + words; }
  /// The kind of most cells. The others are then faults, unless it is `category`.
  FittedColumn::Kind kind() const;
};

ColumnSurvey survey_column(const TableColumn& column);

/// A column with a number for each cell; NaN where it is missing. It refers to the column.
class ColumnValues {
 public:
  /// `meanings` has the number of each of the column's texts.
  ColumnValues(const TableColumn& column, std::vector<double> meanings)
      : column_(&column), meanings_(std::move(meanings)) {}

  const TableColumn& column() const { return *column_; }
  double operator[](int64_t row) const {
    const TableCell cell = column_->cells[row];
    return cell.is_text() ? meanings_[cell.text()] : cell.number();
  }

 private:
  const TableColumn* column_;
  std::vector<double> meanings_;
};

// These throw an Error at the first cell that is something else, or could be read two ways.

ColumnValues number_values(const DataTable& table, const TableColumn& column);
ColumnValues boolean_values(const DataTable& table, const TableColumn& column);
ColumnValues time_values(const DataTable& table, const TableColumn& column);

struct DateOrder {
  std::string given;  ///< `day_first` or `month_first` by the user's word, or empty.
  /// What other dates have shown. Used if the column shows nothing, and set if it does.
  std::string seen;
};

/// In days since 1970.
ColumnValues date_values(const DataTable& table, const TableColumn& column, DateOrder& order);

/// The sorted categories that occur in those rows, or without any in the whole column.
std::vector<std::string> categories_in(TableColumn& column, std::span<const int64_t> rows = {});

inline constexpr double unknown_category = -1;

/// Each cell's place in `categories`, or `unknown_category`.
ColumnValues category_values(TableColumn& column, const std::vector<std::string>& categories);

}  // namespace dagweft
