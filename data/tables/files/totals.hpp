#pragma once

#include <array>

#include <dagweft/data/tables/table.hpp>

namespace dagweft {

/// Tells a spreadsheet's row of totals from a row of data whose name happens to be `Total`.
class ColumnTotals {
 public:
  explicit ColumnTotals(size_t columns) : sums_(columns) {}

  /// Adds the first rows of a part of the table.
  void add(const DataTable& part, int64_t rows);
  /// Removes the row of that number if its cells are the sums of the rows above, and says so.
  bool remove_if_totals(DataTable& part, int64_t row_number);

 private:
  struct Sum {
    double total = 0;
    double largest = 0;
    int64_t count = 0;

    void add(double value, int64_t times);
  };

  /// Of each column, as read with a decimal point and with a decimal comma.
  std::vector<std::array<Sum, 2>> sums_;
};

}  // namespace dagweft
