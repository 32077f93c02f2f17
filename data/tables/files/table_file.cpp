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

/// Gathers the rows of a source into parts, and leaves out a last row of totals.
class PartGatherer {
 public:
  PartGatherer(std::unique_ptr<RowSource> source, const TableOptions& options)
      : source_(std::move(source)),
        options_(options),
        width_(std::ssize(source_->outline().columns)),
        rows_{std::vector<ColumnBuilder>(width_)},
        totals_(width_) {}

  void read_parts(int64_t cells_in_a_part, const std::function<void(DataTable)>& consume) {
    const int64_t most_rows = std::max<int64_t>(1, cells_in_a_part / std::max<int64_t>(1, width_));
    require_room_for(std::clamp<int64_t>(source_->stated_rows(), 0, most_rows));
    bool has_consumed = false;
    for (auto batches = source_->next(); !batches.empty(); batches = source_->next()) {
      append(batches, std::min(most_rows, source_->expected_rows()));
      // Only the end of the table can confirm that a row holds totals.
      if (std::ssize(rows_.row_numbers) < most_rows || ends_in_totals()) continue;
      DataTable part = assembled(source_->outline(), rows_, options_);
      totals_.add(part, part.rows());
      has_consumed = true;
      consume(std::move(part));
    }
    DataTable last = assembled(source_->outline(), rows_, options_);
    if (const int64_t named = source_->row_named_total();
        named > 0 && totals_.remove_if_totals(last, named)) {
      options_.note(fmt::format("{}: passed over row {}, which holds totals", last.name, named));
    }
    if (!has_consumed || last.rows() > 0) consume(std::move(last));
  }

  DataTable read_all() {
    DataTable table;
    read_parts(std::numeric_limits<int64_t>::max(), [&](DataTable all) { table = std::move(all); });
    return table;
  }

 private:
  void require_room_for(int64_t rows) const {
    require_room_for_cells(source_->outline().name, rows, width_);
  }

  void append(const std::vector<RowBatch>& batches, int64_t expected_rows) {
    for (const RowBatch& batch : batches) {
      rows_.row_numbers.insert(rows_.row_numbers.end(), batch.row_numbers.begin(),
                               batch.row_numbers.end());
    }
    const int64_t rows = std::ssize(rows_.row_numbers);
    run_jobs(width_, rows < few_table_rows ? 1 : options_.threads, [&](int64_t column) {
      rows_.columns[column].reserve(expected_rows);
      for (const RowBatch& batch : batches) rows_.columns[column].append(batch.columns[column]);
    });
    require_room_for(rows);
  }

  bool ends_in_totals() const {
    const int64_t named = source_->row_named_total();
    if (named == 0) return false;
    RowBatch copy{std::vector<ColumnBuilder>(width_), rows_.row_numbers};
    for (int64_t column = 0; column < width_; ++column)
      copy.columns[column].append(rows_.columns[column]);
    DataTable part = assembled(source_->outline(), copy, options_);
    return ColumnTotals(totals_).remove_if_totals(part, named);
  }

  std::unique_ptr<RowSource> source_;
  const TableOptions& options_;
  int64_t width_;
  RowBatch rows_;  ///< Read, but in no part yet.
  ColumnTotals totals_;
};

}  // namespace

bool is_named_as_table(const std::filesystem::path& path) {
  return is_any_of(format_extension(path),
                   {".csv", ".tsv", ".tab", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"});
}

void read_table_parts(const std::filesystem::path& path, const TableOptions& options,
                      int64_t cells_in_a_part, const std::function<void(DataTable)>& consume) {
  PartGatherer(open_rows(path, options), options).read_parts(cells_in_a_part, consume);
}

DataTable read_table(const std::filesystem::path& path, const TableOptions& options) {
  return PartGatherer(open_rows(path, options), options).read_all();
}

DataTable read_standard_input(const TableOptions& options) {
  return PartGatherer(open_standard_input(options, false), options).read_all();
}

void stream_standard_input(const TableOptions& options,
                           const std::function<void(DataTable)>& consume) {
  PartGatherer(open_standard_input(options, true), options).read_parts(1, consume);
}

}  // namespace dagweft
