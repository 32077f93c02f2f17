#include <dagweft/data/tables/files/table_file.hpp>

#include <algorithm>
#include <limits>
#include <utility>

#include <fmt/format.h>

#include <dagweft/data/files.hpp>
#include <dagweft/data/input_spec.hpp>
#include <dagweft/data/tables/cell_text.hpp>
#include <dagweft/data/tables/files/row_source.hpp>
#include <dagweft/data/tables/files/totals.hpp>
#include <dagweft/data/tables/workbooks/workbook.hpp>
#include <dagweft/ir/model/sections.hpp>
#include <dagweft/support/memory.hpp>
#include <dagweft/support/parallel.hpp>

namespace dagweft {
namespace {

/// Empties the cells that hold one of the user's spellings of a missing value.
void empty_missing_cells(TableColumn& column, const std::vector<std::string>& spellings) {
  for (const std::string& spelling : spellings) {
    const std::optional<double> number = any_number(spelling);
    for (std::string& text : column.texts) {
      const bool is_equal =
          number && (any_number(text, '.') == number || any_number(text, ',') == number);
      if (is_equal || trimmed(text) == spelling) text.clear();
    }
    for (size_t row = 0; row < column.cells.size() && number; ++row) {
      const PlainNumber cell = column.number_at(row);
      if (cell.under('.') != number && cell.under(',') != number) continue;
      column.cells[row] = {};
      column.spellings[row] = {};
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
    TableColumn& column = table.columns[index] = rows.columns[index].take(outline.columns[index]);
    strip_units(column, options.format["units"]);
    empty_missing_cells(column, setting_texts(options.format["missing"]));
  }
  return table;
}

std::unique_ptr<RowSource> open_rows(const std::filesystem::path& path,
                                     const TableOptions& options) {
  const std::string extension = format_extension(path);
  if (extension == ".json" || extension == ".jsonl" || extension == ".ndjson") {
    throw Error(fmt::format("{} is JSON, which is not read as a table", path.string()), {},
                "convert it to CSV or Parquet");
  }
  if (is_workbook(path)) return open_workbook(path, options);
  if (!is_parquet(path)) return open_csv(path, options);
  return (is_directory(path) ? open_parquet_folder : open_parquet)(path, options);
}

}  // namespace

bool is_named_as_table(const std::filesystem::path& path) {
  return is_any_of(format_extension(path),
                   {".csv", ".tsv", ".tab", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"});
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

void read_table_parts(const std::filesystem::path& path, const TableOptions& options,
                      int64_t cells_in_a_part, const std::function<void(DataTable)>& consume) {
  const std::unique_ptr<RowSource> source = open_rows(path, options);
  const int64_t width = std::ssize(source->outline().columns);
  const int64_t most_rows = std::max<int64_t>(1, cells_in_a_part / std::max<int64_t>(1, width));
  const auto require_room_for = [&](int64_t count) {
    require_room(product(Sizes{count, width + 1, sizeof(TableCell) + sizeof(Spelling)}),
                 path.string(),
                 "use fewer rows or columns, or save them as arrays, which are mapped");
  };
  require_room_for(std::clamp<int64_t>(source->stated_rows(), 0, most_rows));

  RowBatch rows{std::vector<ColumnBuilder>(width)};
  ColumnTotals totals(width);
  bool has_consumed = false;
  const auto hand_over = [&](bool is_last) {
    DataTable part = assembled(source->outline(), rows, options);
    const int64_t named = source->row_named_total();
    if (named == 0 && !is_last) totals.add(part, part.rows());
    if (named > 0 && totals.remove_if_totals(part, named)) {
      options.note(fmt::format("{}: passed over row {}, which holds totals", part.name, named));
    }
    if (!std::exchange(has_consumed, true) || part.rows() > 0) consume(std::move(part));
  };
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
    if (std::ssize(rows.row_numbers) >= most_rows) hand_over(false);
  }
  hand_over(true);
}

DataTable read_table(const std::filesystem::path& path, const TableOptions& options) {
  DataTable table;
  read_table_parts(path, options, std::numeric_limits<int64_t>::max(),
                   [&](DataTable whole) { table = std::move(whole); });
  return table;
}

}  // namespace dagweft
