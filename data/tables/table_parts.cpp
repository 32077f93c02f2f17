#include <dagweft/data/tables/table_parts.hpp>

#include <algorithm>
#include <numeric>

#include <fmt/format.h>

#include <dagweft/data/tables/cell_text.hpp>
#include <dagweft/support/parallel.hpp>

namespace dagweft {
namespace {

/// Fewer cells are converted sooner than a thread wakes, or than the free memory is looked up.
constexpr int64_t few_cells = 1 << 14;

int64_t rows_of_columns(const MemoryTable& table) {
  if (table.columns.empty()) return 0;
  const MemoryColumn& first = table.columns[0];
  for (const MemoryColumn& column : table.columns) {
    if (column.rows == first.rows) continue;
    throw Error(Code::data_mismatch,
                fmt::format("{}: column `{}` has {} rows, but `{}` has {}", table.name, column.name,
                            column.rows, first.name, first.rows));
  }
  return first.rows;
}

bool is_empty_at(const TableColumn& column, int64_t row) {
  return column.cells[row].is_text() && trimmed(column.texts[column.cells[row].text()]).empty();
}

/// As in a CSV file, the columns that are not read count too.
void drop_empty_rows(const MemoryTable& table, DataTable& part) {
  std::vector<bool> kept(part.rows());
  for (int64_t row = 0; row < part.rows(); ++row) {
    const auto has_cell = [&](const TableColumn& column) { return !is_empty_at(column, row); };
    const auto has_value = [&](const MemoryColumn& column) {
      if (!column.add_cells) return true;
      ColumnBuilder cell;
      column.add_cells(part.row_numbers[row], 1, true, cell);
      return !is_empty_at(cell.take({}), 0);
    };
    kept[row] = std::ranges::any_of(part.columns, has_cell) ||
                std::ranges::any_of(table.columns, has_value);
  }
  if (std::ranges::count(kept, false) > 0) part.keep_rows(kept);
}

DataTable rows_as_cells(const MemoryTable& table, const TableOptions& options,
                        const TableOutline& outline, int64_t first, int64_t count) {
  const int64_t width = std::ssize(outline.chosen);
  const bool is_small = count * width < few_cells;
  if (!is_small) require_room_for_cells(table.name, count, width);
  DataTable part = outline.table;
  part.row_numbers.resize(count);
  std::iota(part.row_numbers.begin(), part.row_numbers.end(), first);
  run_jobs(width, is_small ? 1 : options.threads, [&](int64_t index) {
    const auto [place, as_text] = outline.chosen[index];
    ColumnBuilder cells;
    cells.reserve(count);
    table.columns[place].add_cells(first, count, as_text, cells);
    part.columns[index] = cells.take(std::move(part.columns[index]));
  });
  if (!options.keeps_empty_rows && table.columns.size() > 1) drop_empty_rows(table, part);
  for (TableColumn& column : part.columns) apply_table_format(column, options.format);
  return part;
}

}  // namespace

TableOutline outline_of(const MemoryTable& table, const TableOptions& options) {
  TableOutline outline{{.name = table.name}};
  std::vector<std::string>& header = outline.table.header;
  for (const MemoryColumn& column : table.columns) header.emplace_back(trimmed(column.name));
  for (const ChosenColumn& chosen : choose_columns(header, options)) {
    const MemoryColumn& column = table.columns[chosen.place];
    const std::string& name = header[chosen.place];
    if (!column.oddity.empty()) {
      const std::string fault =
          fmt::format("{}: column `{}` holds {}", table.name, name, column.oddity);
      if (NameIndex(options.columns).find(name).empty()) {
        options.note(fault + ", and is passed over");
        continue;
      }
      if (column.oddity != bytes_oddity) throw Error(fault + ", not one value a row");
    }
    outline.chosen.push_back(chosen);
    outline.table.columns.push_back({name, column.type, column.ticks_per_second});
  }
  return outline;
}

void read_table_parts(const MemoryTable& table, const TableOptions& options,
                      int64_t cells_in_a_part, const std::function<void(DataTable)>& consume) {
  const int64_t rows = rows_of_columns(table);
  const TableOutline outline = outline_of(table, options);
  const int64_t most_rows =
      std::max<int64_t>(1, cells_in_a_part / (std::ssize(outline.chosen) + 1));
  for (int64_t first = 0; first == 0 || first < rows; first += most_rows)
    consume(rows_as_cells(table, options, outline, first, std::min(most_rows, rows - first)));
}

DataTable read_table(const MemoryTable& table, const TableOptions& options) {
  return read_table(table, options, outline_of(table, options));
}

DataTable read_table(const MemoryTable& table, const TableOptions& options,
                     const TableOutline& outline) {
  return rows_as_cells(table, options, outline, 0, rows_of_columns(table));
}

}  // namespace dagweft
