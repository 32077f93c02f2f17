#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

struct ArrowArrayStream;

// A table that the caller holds in memory. It is read as a CSV file of the same cells would be.

namespace dagweft {

class ColumnBuilder;

/// What a file itself says that a column's cells are. A CSV file says nothing.
enum class CellType { unstated, text, number, float32, duration };

/// A view of a column's values, which become cells only if a model reads the column.
struct MemoryColumn {
  std::string name;
  int64_t rows = 0;
  CellType type = CellType::unstated;
  /// Appends those rows, on any thread. With `as_text` a text is a name, even if it looks like a
  /// number.
  std::function<void(int64_t first, int64_t count, bool as_text, ColumnBuilder& cells)> add_cells;
  double ticks_per_second = 1;  ///< Of durations.
  /// What it holds, such as `bytes` or `lists`, if it is to be passed over. One of bytes can be
  /// read if it is named; any other needs no `add_cells`.
  std::string oddity = {};
};

inline constexpr const char* bytes_oddity = "bytes";

struct MemoryTable {
  std::vector<MemoryColumn> columns;  ///< All have as many rows.
  std::string name = "the table";     ///< For messages, which count its rows from 0.
};

/// The numbers must outlive the column. They lie `stride` numbers apart, and NaN is a missing one.
/// `T` is `float`, `double`, or an integer of 8 to 64 bits.
template <class T>
MemoryColumn number_column(std::string name, const T* values, int64_t rows, int64_t stride = 1);

/// Cells as a CSV file holds them, whatever they stand for. An empty one is missing.
MemoryColumn text_column(std::string name, std::vector<std::string> cells);
/// The same without a copy. `cell_at` may be called on any thread.
MemoryColumn written_column(std::string name, int64_t rows,
                            std::function<std::string_view(int64_t row)> cell_at);

/// Values of a fixed width in Arrow's layout, such as timestamps for the format `tsu:`. `validity`
/// has a bit for each, or is null if none is missing. Both must outlive the column.
MemoryColumn arrow_column(std::string name, const char* format, int64_t rows, const void* values,
                          const uint8_t* validity = nullptr);

/// Takes over a stream of Arrow's C interface, and keeps its batches without copying them. A stream
/// of anything but structs gives one column.
MemoryTable table_from_arrow(ArrowArrayStream& stream);

}  // namespace dagweft
