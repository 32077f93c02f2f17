#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <dagweft/data/files.hpp>
#include <dagweft/support/diagnostic.hpp>

namespace dagweft {

/// The file that is being read, and what it may still unpack to.
class WorkbookFile {
 public:
  WorkbookFile(std::string name, Bytes bytes);

  const std::string& name() const { return name_; }
  const Bytes& bytes() const { return bytes_; }
  /// Throws an Error once the bytes of all calls are more than any real workbook comes to.
  void count_unpacked(uint64_t bytes);
  Error damaged() const;
  Error encrypted() const;

 private:
  std::string name_;
  Bytes bytes_;
  uint64_t room_;
};

/// Rows and columns count from 0.
struct CellPlace {
  int64_t row = 0;
  int64_t column = 0;

  auto operator<=>(const CellPlace&) const = default;
};

/// A cell as it stands in CSV. Text is always in quotes, so whatever is bare came from a typed
/// value. An empty string is an empty cell.
using CsvField = std::string;

CsvField text_field(std::string_view text);
inline CsvField boolean_field(bool value) { return value ? "TRUE" : "FALSE"; }
/// Every error value is a missing value.
inline constexpr std::string_view error_field = "#N/A";
/// A formula whose result the file does not hold.
inline constexpr std::string_view uncomputed_field = "=";

/// The cells of a sheet that are not empty.
class Sheet {
 public:
  Sheet(WorkbookFile& file, std::string name) : file_(&file), name_(std::move(name)) {}

  const std::string& name() const { return name_; }
  bool is_empty() const { return cells_.empty(); }

  void set(CellPlace place, std::string_view field);
  void merge(CellPlace first, int64_t last_row) { merges_.push_back({first, last_row}); }

  /// The sheet as CSV, without its empty columns. A cell that is merged down several rows stands in
  /// each of them. It stops after `most_rows` rows that are not empty.
  std::string to_csv(int64_t most_rows = INT64_MAX);

 private:
  struct Cell {
    int32_t row;
    int32_t column;
    size_t start;  ///< In `fields_`.
    size_t size;

    CellPlace place() const { return {row, column}; }
  };
  struct Merge {
    CellPlace first;
    int64_t last_row;
  };

  std::vector<int32_t> filled_columns() const;
  int64_t last_row_of(const Cell& cell) const;

  WorkbookFile* file_;
  std::string name_;
  std::vector<Cell> cells_;
  std::string fields_;
  std::vector<Merge> merges_;
};

/// Says whether to read the sheet of that name. It is asked once for each sheet.
using SheetFilter = std::function<bool(const std::string& name, bool is_hidden)>;

class XmlPackage;

std::vector<Sheet> read_xlsx(XmlPackage& package, const SheetFilter& is_wanted);
std::vector<Sheet> read_ods(XmlPackage& package, const SheetFilter& is_wanted);
std::vector<Sheet> read_xls(WorkbookFile& file, const SheetFilter& is_wanted);

}  // namespace dagweft
