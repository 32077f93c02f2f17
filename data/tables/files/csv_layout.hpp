#pragma once

#include <dagweft/data/tables/files/table_file.hpp>

namespace dagweft {

inline constexpr size_t max_table_columns = 100'000;
/// The header must come within this many rows that are not empty.
inline constexpr size_t rows_searched = 100;

/// How a delimited file is written.
struct CsvLayout {
  char separator = ',';
  std::vector<std::string> header;
  size_t body_offset = 0;  ///< Where the rows of data start.
  int64_t rows_above = 0;
};

/// Works out what `separator` and `options.format` leave open, from the whole rows at the start of
/// a file.
CsvLayout find_csv_layout(const std::string& name, std::string_view head, const Json& separator,
                          const TableOptions& options);

/// For text of which only a few whole lines have arrived: the separator under which they are a
/// header and a row of data. Null if they may still be titles.
Json separator_of_first_rows(std::string_view head, const TableOptions& options);

/// Empty rows and the fences that Markdown puts around a table.
bool is_filler_row(std::string_view row, char separator);

}  // namespace dagweft
