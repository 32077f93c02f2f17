#pragma once

#include <bit>
#include <deque>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include <dagweft/ir/diagnostic.hpp>
#include <dagweft/ir/json.hpp>

namespace dagweft {

/// A finite number, or one of its column's texts, whose index it keeps in the bits of a NaN.
class TableCell {
 public:
  /// Empty: every column's first text.
  TableCell() = default;
  static TableCell of_number(double value) { return TableCell(std::bit_cast<uint64_t>(value)); }
  static TableCell of_text(size_t index) { return TableCell(text_mark | index); }

  bool is_text() const { return bits_ >= text_mark; }
  double number() const { return std::bit_cast<double>(bits_); }
  size_t text() const { return bits_ - text_mark; }

 private:
  static constexpr uint64_t text_mark = uint64_t{0xffff} << 48;
  explicit TableCell(uint64_t bits) : bits_(bits) {}

  uint64_t bits_ = text_mark;
};

/// Cells that are not plain numbers are kept as written, each text once, until a model says what
/// they should be.
struct TableColumn {
  std::string name;
  std::vector<TableCell> cells;
  std::vector<std::string> texts;
  char decimal = '.';
  /// Nothing showed which mark is the decimal one, so `1,234` could be read two ways.
  bool decimal_in_doubt = false;

  std::string text_at(int64_t row) const;
  /// Turns its numbers into texts.
  void spell_numbers();
};

class ColumnBuilder {
 public:
  ColumnBuilder() { intern(""); }
  // A copy would have keys that point into the original.
  ColumnBuilder(ColumnBuilder&&) noexcept = default;
  ColumnBuilder& operator=(ColumnBuilder&&) = default;

  void reserve(size_t rows) { cells_.reserve(rows); }
  void add_number(double value) { cells_.push_back(TableCell::of_number(value)); }
  /// Returns the cell, which `add_again` takes without looking at the text.
  TableCell add_text(std::string_view text) {
    return cells_.emplace_back(TableCell::of_text(intern(text)));
  }
  void add_again(TableCell cell) { cells_.push_back(cell); }
  void append(const ColumnBuilder& other);
  /// Each text counts once.
  int64_t text_bytes() const;
  /// Leaves the builder empty.
  TableColumn take(std::string name);

 private:
  size_t intern(std::string_view text);

  std::vector<TableCell> cells_;
  std::deque<std::string> texts_;  ///< They never move, so the keys below stay valid.
  std::unordered_map<std::string_view, size_t> indices_;
};

struct DataTable {
  std::string name;
  std::filesystem::path directory;  ///< What the paths in its cells are relative to.
  std::vector<std::string> header;  ///< Every column's name, read or not.
  std::vector<TableColumn> columns;
  /// As a spreadsheet numbers the rows: titles, the header and empty rows count.
  std::vector<int64_t> row_numbers;
  bool is_image_folder = false;

  int64_t rows() const { return std::ssize(row_numbers); }
  /// An Error that names the file, the row, the column and the cell, which `predicate` continues.
  Error cell_error(const TableColumn& column, int64_t row, std::string_view predicate,
                   std::string help = {}) const;
  void keep_rows(const std::vector<bool>& kept);
};

/// Finds names as they are spelt, or else whatever their case and spacing.
class NameIndex {
 public:
  explicit NameIndex(const std::vector<std::string>& names);

  /// The places of all that answer to the name: more than one if that is ambiguous.
  std::vector<size_t> find(const std::string& name) const;

 private:
  std::unordered_map<std::string, std::vector<size_t>> exact_;
  std::unordered_map<std::string, std::vector<size_t>> loose_;
};

struct TableOptions {
  /// The columns to read, which also help to find the header. Those that are absent are left out.
  std::vector<std::string> columns;
  bool all_columns = false;
  /// Those among them whose numbers are names, to be kept as written.
  std::vector<std::string> text_columns;
  Json format;  ///< A model's `data.table`.
  int threads = 0;
  std::function<void(const std::string&)> note = [](const std::string&) {};
};

/// A column to read, by its place in the header.
struct ChosenColumn {
  size_t place;
  bool as_text;
};

std::vector<ChosenColumn> choose_columns(const std::vector<std::string>& header,
                                         const TableOptions& options);

/// Hands over a CSV, TSV or Parquet file in parts of about that many cells: at least one part,
/// and an empty one only if the table is.
void read_table_parts(const std::filesystem::path& file, const TableOptions& options,
                      int64_t cells_in_a_part, const std::function<void(DataTable)>& consume);

DataTable read_table(const std::filesystem::path& file, const TableOptions& options);

}  // namespace dagweft
