#include <dagweft/data/tables/table.hpp>

#include <algorithm>
#include <limits>
#include <span>
#include <utility>

#include <fmt/format.h>

#include <dagweft/data/files.hpp>
#include <dagweft/data/input_spec.hpp>
#include <dagweft/data/memory.hpp>
#include <dagweft/data/parallel.hpp>
#include <dagweft/data/tables/cell_text.hpp>
#include <dagweft/data/tables/row_source.hpp>
#include <dagweft/ir/model/sections.hpp>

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

/// Empties the cells that hold one of the user's spellings of a missing value.
void empty_missing_cells(TableColumn& column, const std::vector<std::string>& spellings) {
  for (const std::string& spelling : spellings) {
    const std::optional<double> number = any_number(spelling, '.');
    for (std::string& text : column.texts) {
      if (trimmed(text) == spelling || (number && any_number(text, column.decimal) == number)) {
        text.clear();
      }
    }
    for (TableCell& cell : column.cells) {
      if (cell.number() == number) cell = {};
    }
  }
}

void strip_units(TableColumn& column, const Json& units) {
  for (const Member& unit : members_of(units)) {
    if (!unit.value.is_text() || loose_key(unit.key) != loose_key(column.name)) continue;
    for (std::string& text : column.texts) {
      const std::optional<Quantity> quantity = quantity_in(text);
      if (quantity && quantity->unit == unit.value.text()) text = std::string(quantity->number);
    }
  }
}

DataTable assembled(const DataTable& outline, RowBatch& rows, const TableOptions& options) {
  DataTable table = outline;
  table.row_numbers = std::exchange(rows.row_numbers, {});
  for (size_t index = 0; index < table.columns.size(); ++index) {
    TableColumn& column = table.columns[index];
    TableColumn built = rows.columns[index].take(column.name);
    column.cells = std::move(built.cells);
    column.texts = std::move(built.texts);
    strip_units(column, options.format["units"]);
    empty_missing_cells(column, setting_texts(options.format["missing"]));
  }
  return table;
}

}  // namespace

std::string TableColumn::text_at(int64_t row) const {
  if (cells[row].is_text()) return texts[cells[row].text()];
  std::string text = fmt::format("{}", cells[row].number());
  std::ranges::replace(text, '.', decimal);
  return text;
}

void TableColumn::spell_numbers() {
  std::unordered_map<double, size_t> indices;
  for (size_t row = 0; row < cells.size(); ++row) {
    if (cells[row].is_text()) continue;
    const auto [entry, is_new] = indices.try_emplace(cells[row].number(), texts.size());
    if (is_new) texts.push_back(text_at(row));
    cells[row] = TableCell::of_text(entry->second);
  }
}

size_t ColumnBuilder::intern(std::string_view text) {
  if (const auto found = indices_.find(text); found != indices_.end()) return found->second;
  const std::string& kept = texts_.emplace_back(text);
  return indices_[kept] = texts_.size() - 1;
}

void ColumnBuilder::append(const ColumnBuilder& other) {
  const size_t first = cells_.size();
  cells_.insert(cells_.end(), other.cells_.begin(), other.cells_.end());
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

TableColumn ColumnBuilder::take(std::string name) {
  TableColumn column{std::move(name),
                     std::move(cells_),
                     {std::move_iterator(texts_.begin()), std::move_iterator(texts_.end())}};
  *this = {};
  return column;
}

Error DataTable::cell_error(const TableColumn& column, int64_t row, std::string_view predicate,
                            std::string help) const {
  const std::string text = column.text_at(row);
  const std::string place =
      is_image_folder ? (directory / columns[0].text_at(row)).string()
                      : fmt::format("{}, row {}, column `{}`", name, row_numbers[row], column.name);
  const std::string empty = is_image_folder ? "the class" : "the cell";
  return Error(
      fmt::format("{}: {} {}", place, trimmed(text).empty() ? empty : shown_cell(text), predicate),
      {}, std::move(help));
}

void DataTable::keep_rows(const std::vector<bool>& kept) {
  keep_items(row_numbers, kept);
  for (TableColumn& column : columns) keep_items(column.cells, kept);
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

std::vector<ChosenColumn> choose_columns(const std::vector<std::string>& header,
                                         const TableOptions& options) {
  const NameIndex index(header);
  const auto named_in = [&](const std::vector<std::string>& names) {
    std::vector<bool> named(header.size());
    for (const std::string& name : names) {
      for (const size_t place : index.find(name)) named[place] = true;
    }
    return named;
  };
  const std::vector<bool> wanted = named_in(options.columns);
  const std::vector<bool> as_text = named_in(options.text_columns);
  std::vector<ChosenColumn> chosen;
  for (size_t place = 0; place < header.size(); ++place) {
    // A column without a name is a row index, or the gap after a final separator.
    if (header[place].empty() || !(wanted[place] || options.all_columns)) continue;
    chosen.push_back({place, as_text[place]});
  }
  return chosen;
}

void read_table_parts(const std::filesystem::path& file, const TableOptions& options,
                      int64_t cells_in_a_part, const std::function<void(DataTable)>& consume) {
  const std::string extension = format_extension(file);
  if (extension == ".json" || extension == ".jsonl" || extension == ".ndjson") {
    throw Error(fmt::format("{} is JSON, which is not read as a table", file.string()), {},
                "convert it to CSV or Parquet");
  }
  const auto source =
      (extension == ".parquet" || extension == ".pq" ? open_parquet : open_csv)(file, options);
  const int64_t width = std::ssize(source->outline().columns);
  const int64_t most_rows = std::max<int64_t>(1, cells_in_a_part / std::max<int64_t>(1, width));
  RowBatch rows{std::vector<ColumnBuilder>(width)};
  const auto require_room_for = [&](int64_t count) {
    require_room(product(Sizes{count, width + 1, sizeof(TableCell)}), file.string(),
                 "use fewer rows or columns, or save them as arrays, which are mapped");
  };
  require_room_for(std::clamp<int64_t>(source->stated_rows(), 0, most_rows));
  bool has_consumed = false;
  for (auto batches = source->next(); !batches.empty(); batches = source->next()) {
    run_jobs(width, options.threads, [&](int64_t column) {
      rows.columns[column].reserve(std::min(most_rows, source->expected_rows()));
      for (const RowBatch& batch : batches) rows.columns[column].append(batch.columns[column]);
    });
    for (const RowBatch& batch : batches) {
      rows.row_numbers.insert(rows.row_numbers.end(), batch.row_numbers.begin(),
                              batch.row_numbers.end());
    }
    require_room_for(std::ssize(rows.row_numbers));
    if (std::ssize(rows.row_numbers) < most_rows) continue;
    consume(assembled(source->outline(), rows, options));
    has_consumed = true;
  }
  if (!has_consumed || !rows.row_numbers.empty())
    consume(assembled(source->outline(), rows, options));
}

DataTable read_table(const std::filesystem::path& file, const TableOptions& options) {
  DataTable table;
  read_table_parts(file, options, std::numeric_limits<int64_t>::max(),
                   [&](DataTable whole) { table = std::move(whole); });
  return table;
}

}  // namespace dagweft
