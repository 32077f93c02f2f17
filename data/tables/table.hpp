#pragma once

#include <bit>
#include <deque>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include <dagweft/data/tables/memory_table.hpp>
#include <dagweft/data/tables/numbers.hpp>
#include <dagweft/support/diagnostic.hpp>
#include <dagweft/support/json.hpp>

namespace dagweft {

/// A finite number, or the index of one of its column's texts, which is NaN-boxed.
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

/// A column's cells as they were written, before a model interprets them. A plain number is stored
/// with its spelling, and each distinct text is stored once.
struct TableColumn {
  std::string name;
  CellType type = CellType::unstated;
  double ticks_per_second = 1;  ///< Of durations.
  std::vector<TableCell> cells;
  std::vector<Spelling> spellings;  ///< One for each cell.
  std::vector<std::string> texts;

  bool has_typed_numbers() const { return type >= CellType::number; }
  /// Of a cell that is no text.
  PlainNumber number_at(int64_t row) const { return {cells[row].number(), spellings[row]}; }
  std::string text_at(int64_t row) const;
  /// Turns its numbers into their texts.
  void spell_numbers();
  /// How many cells hold each of `texts`.
  std::vector<int64_t> text_counts() const;
  /// The first row whose cell is a text that passes the test. The test takes the text's index.
  std::optional<int64_t> find_text(const std::function<bool(size_t)>& test) const;
};

class ColumnBuilder {
 public:
  ColumnBuilder() { intern(""); }
  // A copy would have keys that point into the original.
  ColumnBuilder(ColumnBuilder&&) noexcept = default;
  ColumnBuilder& operator=(ColumnBuilder&&) = default;

  void reserve(size_t rows);
  /// As a number if it is a plain one.
  void add_written(std::string_view text);
  /// Returns the cell, which `add` takes again without looking at the text.
  TableCell add_text(std::string_view text) { return add(TableCell::of_text(intern(text))); }
  TableCell add(TableCell cell, Spelling spelling = {}) {
    spellings_.push_back(spelling);
    return cells_.emplace_back(cell);
  }
  TableCell last() const { return cells_.back(); }
  void append(const ColumnBuilder& other);
  /// Each text counts once.
  int64_t text_bytes() const;
  /// That column with these cells. Leaves the builder empty.
  TableColumn take(TableColumn column);

 private:
  size_t intern(std::string_view text);

  std::vector<TableCell> cells_;
  std::vector<Spelling> spellings_;
  std::deque<std::string> texts_;  ///< They never move, so the keys below stay valid.
  std::unordered_map<std::string_view, size_t> indices_;
};

/// One thread is done with fewer rows before another would wake.
inline constexpr int64_t few_table_rows = 256;

struct DataTable {
  std::string name;
  std::filesystem::path directory;  ///< What the paths in its cells are relative to.
  char separator = 0;               ///< 0 unless it is delimited text of several columns.
  std::vector<std::string> header;  ///< Every column's name, read or not.
  std::vector<TableColumn> columns;
  /// As a spreadsheet numbers the rows: titles, the header and empty rows count.
  std::vector<int64_t> row_numbers;
  bool is_folder = false;  ///< It lists a folder of images or sounds.

  int64_t rows() const { return std::ssize(row_numbers); }
  /// Such as `sales.csv, row 7`.
  std::string place_of(int64_t row) const;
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

}  // namespace dagweft
