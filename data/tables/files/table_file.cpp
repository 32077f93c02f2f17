#include <dagweft/data/tables/files/table_file.hpp>

#include <algorithm>
#include <limits>
#include <utility>

#include <fmt/format.h>

#include <dagweft/data/files.hpp>
#include <dagweft/data/tables/cell_text.hpp>
#include <dagweft/data/tables/files/row_source.hpp>
#include <dagweft/data/tables/files/totals.hpp>
#include <dagweft/data/tables/workbooks/workbook.hpp>
#include <dagweft/support/parallel.hpp>

namespace dagweft {
namespace {

DataTable assembled(const DataTable& outline, RowBatch& rows, const TableOptions& options) {
  DataTable table = outline;
  table.row_numbers = std::exchange(rows.row_numbers, {});
  for (size_t index = 0; index < table.columns.size(); ++index) {
    table.columns[index] = rows.columns[index].take(outline.columns[index]);
    apply_table_format(table.columns[index], options.format);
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

void read_table_parts(const std::filesystem::path& path, const TableOptions& options,
                      int64_t cells_in_a_part, const std::function<void(DataTable)>& consume) {
  const std::unique_ptr<RowSource> source = open_rows(path, options);
  const int64_t width = std::ssize(source->outline().columns);
  const int64_t most_rows = std::max<int64_t>(1, cells_in_a_part / std::max<int64_t>(1, width));
  require_room_for_cells(path, std::clamp<int64_t>(source->stated_rows(), 0, most_rows), width);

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
    require_room_for_cells(path, std::ssize(rows.row_numbers), width);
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
