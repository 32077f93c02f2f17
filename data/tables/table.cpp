#include <dagweft/data/tables/table.hpp>

#include <algorithm>
#include <cmath>
#include <map>
#include <span>
#include <utility>

#include <fmt/format.h>

#include <dagweft/data/tables/cell_text.hpp>

namespace dagweft {
namespace {

template <class T>
void keep_items(std::vector<T>& items, const std::vector<bool>& kept) {
  size_t count = 0;
  for (size_t row = 0; row < items.size(); ++row) {
    if (kept[row]) items[count++] = items[row];
  }
  items.resize(count);
}

}  // namespace

std::string TableColumn::text_at(int64_t row) const {
  if (cells[row].is_text()) return texts[cells[row].text()];
  if (type == CellType::float32) return fmt::to_string(static_cast<float>(cells[row].number()));
  return number_at(row).text();
}

void TableColumn::spell_numbers() {
  std::map<std::pair<double, uint8_t>, size_t> indices;
  for (size_t row = 0; row < cells.size(); ++row) {
    if (cells[row].is_text()) continue;
    const std::pair written(cells[row].number(), std::bit_cast<uint8_t>(spellings[row]));
    const auto [entry, is_new] = indices.try_emplace(written, texts.size());
    if (is_new) texts.push_back(text_at(row));
    cells[row] = TableCell::of_text(entry->second);
    spellings[row] = {};
  }
}

std::vector<int64_t> TableColumn::text_counts() const {
  std::vector<int64_t> counts(texts.size());
  for (const TableCell cell : cells) {
    if (cell.is_text()) ++counts[cell.text()];
  }
  return counts;
}

std::optional<int64_t> TableColumn::find_text(const std::function<bool(size_t)>& test) const {
  std::vector<bool> passes(texts.size());
  for (size_t text = 0; text < passes.size(); ++text) passes[text] = test(text);
  if (std::ranges::count(passes, true) == 0) return std::nullopt;
  const auto found = std::ranges::find_if(
      cells, [&](TableCell cell) { return cell.is_text() && passes[cell.text()]; });
  if (found == cells.end()) return std::nullopt;
  return found - cells.begin();
}

size_t ColumnBuilder::intern(std::string_view text) {
  if (const auto found = indices_.find(text); found != indices_.end()) return found->second;
  const std::string& kept = texts_.emplace_back(text);
  return indices_[kept] = texts_.size() - 1;
}

void ColumnBuilder::reserve(size_t rows) {
  cells_.reserve(rows);
  spellings_.reserve(rows);
}

void ColumnBuilder::add_written(std::string_view text) {
  const PlainNumber number = plain_number(text);
  std::isnan(number.value) ? add_text(text)
                           : add(TableCell::of_number(number.value), number.spelling);
}

void ColumnBuilder::append(const ColumnBuilder& other) {
  const size_t first = cells_.size();
  cells_.insert(cells_.end(), other.cells_.begin(), other.cells_.end());
  spellings_.insert(spellings_.end(), other.spellings_.begin(), other.spellings_.end());
  if (other.texts_.size() == 1) return;
  std::vector<TableCell> renumbered;
  renumbered.reserve(other.texts_.size());
  for (const std::string& text : other.texts_)
    renumbered.push_back(TableCell::of_text(intern(text)));
  for (TableCell& cell : std::span(cells_).subspan(first)) {
    if (cell.is_text()) cell = renumbered[cell.text()];
  }
}

int64_t ColumnBuilder::text_bytes() const {
  int64_t bytes = 0;
  for (const std::string& text : texts_) bytes += std::ssize(text);
  return bytes;
}

TableColumn ColumnBuilder::take(TableColumn column) {
  column.cells = std::move(cells_);
  column.spellings = std::move(spellings_);
  column.texts.assign(std::move_iterator(texts_.begin()), std::move_iterator(texts_.end()));
  *this = {};
  return column;
}

std::string DataTable::place_of(int64_t row) const {
  if (is_folder) return directory / columns[0].text_at(row);
  return fmt::format("{}, row {}", name, row_numbers[row]);
}

Error DataTable::cell_error(const TableColumn& column, int64_t row, std::string_view predicate,
                            std::string help) const {
  const std::string text = column.text_at(row);
  const std::string place =
      place_of(row) + (is_folder ? "" : fmt::format(", column `{}`", column.name));
  const std::string empty = is_folder ? "the class" : "the cell";
  return Error(
      Code::data_value,
      fmt::format("{}: {} {}", place, trimmed(text).empty() ? empty : shown_cell(text), predicate),
      {}, std::move(help));
}

void DataTable::keep_rows(const std::vector<bool>& kept) {
  keep_items(row_numbers, kept);
  for (TableColumn& column : columns) {
    keep_items(column.cells, kept);
    keep_items(column.spellings, kept);
  }
}

NameIndex::NameIndex(const std::vector<std::string>& names) {
  for (size_t place = 0; place < names.size(); ++place) {
    exact_[names[place]].push_back(place);
    loose_[loose_key(names[place])].push_back(place);
  }
}

std::vector<size_t> NameIndex::find(const std::string& name) const {
  if (const auto found = exact_.find(name); found != exact_.end()) return found->second;
  const auto found = loose_.find(loose_key(name));
  return found == loose_.end() ? std::vector<size_t>() : found->second;
}

}  // namespace dagweft
