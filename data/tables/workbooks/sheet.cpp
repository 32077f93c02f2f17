#include <dagweft/data/tables/workbooks/sheet.hpp>

#include <algorithm>

#include <fmt/format.h>

#include <dagweft/support/memory.hpp>

namespace dagweft {
namespace {

constexpr uint64_t unchecked_workbook_bytes = 64 << 20;
/// Those of LibreOffice's largest sheets. Excel has as many columns, and fewer rows.
constexpr int64_t max_sheet_rows = 1 << 24;
constexpr int64_t max_sheet_columns = 1 << 14;

}  // namespace

WorkbookFile::WorkbookFile(std::string name, Bytes bytes)
    : name_(std::move(name)),
      bytes_(std::move(bytes)),
      room_(unchecked_workbook_bytes + max_text_ratio * bytes_.view.size()) {}

void WorkbookFile::count_unpacked(uint64_t bytes) {
  if (bytes > room_) {
    throw Error(
        fmt::format("{} unpacks past the limit of {} times its size", name_, max_text_ratio), {},
        "delete any stray cells far from the table, or save the sheet as CSV");
  }
  room_ -= bytes;
}

Error WorkbookFile::damaged() const {
  return Error(fmt::format("{} is damaged, cut short, or not a workbook", name_));
}

Error WorkbookFile::encrypted() const {
  return Error(fmt::format("{} is encrypted", name_), {}, "save a copy without a password");
}

CsvField text_field(std::string_view text) {
  if (text.empty()) return {};
  CsvField field = "\"";
  for (const char letter : text) field.append(letter == '"' ? 2 : 1, letter);
  return field += '"';
}

void Sheet::set(CellPlace place, std::string_view field) {
  if (field.empty()) return;
  const auto [row, column] = place;
  if (row < 0 || row >= max_sheet_rows || column < 0 || column >= max_sheet_columns)
    throw file_->damaged();
  file_->count_unpacked(sizeof(Cell) + field.size());
  if (cells_.size() == cells_.capacity()) {
    require_room(static_cast<int64_t>(2 * (cells_.size() * sizeof(Cell) + fields_.size())),
                 file_->name(), "save the sheet as CSV");
  }
  cells_.push_back(
      {static_cast<int32_t>(row), static_cast<int32_t>(column), fields_.size(), field.size()});
  fields_ += field;
}

std::vector<int32_t> Sheet::filled_columns() const {
  std::vector<bool> is_filled(max_sheet_columns);
  for (const Cell& cell : cells_) is_filled[cell.column] = true;
  std::vector<int32_t> columns;
  for (int32_t column = 0; column < max_sheet_columns; ++column) {
    if (is_filled[column]) columns.push_back(column);
  }
  return columns;
}

int64_t Sheet::last_row_of(const Cell& cell) const {
  const auto merge = std::ranges::lower_bound(merges_, cell.place(), {}, &Merge::first);
  return merge != merges_.end() && merge->first == cell.place() ? merge->last_row : cell.row;
}

std::string Sheet::to_csv(int64_t most_rows) {
  if (!std::ranges::is_sorted(cells_, {}, &Cell::place))
    std::ranges::stable_sort(cells_, {}, &Cell::place);
  std::ranges::sort(merges_, {}, &Merge::first);
  const std::vector<int32_t> columns = filled_columns();
  struct Latest {
    std::string_view field;
    int64_t last_row = -1;
  };
  std::vector<Latest> latest(columns.size());
  std::string csv;
  auto next = cells_.begin();
  for (int64_t row = 0; next != cells_.end() && most_rows > 0; ++row) {
    const size_t before = csv.size();
    const bool is_filled = next->row == row;
    most_rows -= is_filled;
    for (size_t index = 0; index < columns.size(); ++index) {
      for (; next != cells_.end() && next->place() == CellPlace{row, columns[index]}; ++next)
        latest[index] = {{&fields_[next->start], next->size}, last_row_of(*next)};
      if (is_filled && row <= latest[index].last_row) csv += latest[index].field;
      csv += index + 1 < columns.size() ? ',' : '\n';
    }
    file_->count_unpacked(csv.size() - before);
  }
  return csv;
}

}  // namespace dagweft
