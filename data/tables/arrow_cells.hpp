#pragma once

#include <dagweft/data/tables/arrow_abi.hpp>
#include <dagweft/data/tables/memory_table.hpp>

namespace dagweft {

enum class ArrowOrigin {
  /// Its texts are meant, so `NA` is a category. Its times have every digit of their unit, since
  /// stored runs may know them as categories in that spelling.
  parquet,
  /// Its texts and times are those of the CSV file that it would be saved as.
  frame,
};

/// How the values of one of Arrow's types become cells. Booleans, dates and decimals become the
/// text that a CSV file would hold.
struct ArrowCells {
  using Add = std::function<void(const ArrowArray& values, int64_t first, int64_t count,
                                 bool as_text, ColumnBuilder& cells)>;

  MemoryColumn outline;  ///< Without rows.
  Add add;               ///< Null if the type does not have one value a row.
};

ArrowCells arrow_cells(const ArrowSchema& field, ArrowOrigin origin);

}  // namespace dagweft
