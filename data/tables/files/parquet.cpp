#include <algorithm>

#include <fmt/format.h>

#include <dagweft/data/files.hpp>
#include <dagweft/data/tables/arrow_cells.hpp>
#include <dagweft/data/tables/files/parquet_file.hpp>
#include <dagweft/data/tables/files/row_source.hpp>
#include <dagweft/data/tables/table_parts.hpp>
#include <dagweft/support/parallel.hpp>

namespace dagweft {
namespace {

constexpr int64_t cells_in_a_batch = 1 << 20;

/// The limit, in bytes, on what Arrow holds at once, and on the texts that are kept.
int64_t unpacking_limit(const std::filesystem::path& file) {
  constexpr int64_t for_any_file = 256 << 20;
  require_file(file);
  std::error_code unknown;
  const auto size = static_cast<int64_t>(std::filesystem::file_size(file, unknown));
  return for_any_file + (unknown ? 0 : max_text_ratio * size);
}

class ParquetSource final : public RowSource {
 public:
  ParquetSource(const std::filesystem::path& file, const TableOptions& options)
      : name_(file), threads_(options.threads), limit_(unpacking_limit(file)) {
    Released<ArrowSchema> schema;
    naming_faults([&] {
      file_ = open_parquet_file(file, limit_);
      file_->export_schema(schema);
    });
    MemoryTable table{.name = name_};
    for (const ArrowSchema* field : std::span(schema.children, schema.n_children)) {
      const ArrowCells& cells = fields_.emplace_back(arrow_cells(*field, ArrowOrigin::parquet));
      table.columns.push_back(cells.outline);
    }
    outline_ = outline_of(table, options);
    outline_.table.directory = file.parent_path();
    std::vector<size_t> places;
    places.reserve(outline_.chosen.size());
    for (const ChosenColumn& column : outline_.chosen) places.push_back(column.place);
    const int64_t rows = cells_in_a_batch / (std::ssize(places) + 1);
    naming_faults([&] { file_->start(places, std::clamp<int64_t>(rows, 1, 1 << 16)); });
  }

  const DataTable& outline() const override { return outline_.table; }
  int64_t expected_rows() const override {
    // A damaged footer must not reserve the whole memory.
    return std::clamp<int64_t>(stated_rows(), 0, 1 << 24);
  }
  int64_t stated_rows() const override { return file_->rows(); }

  std::vector<RowBatch> next() override {
    std::vector<RowBatch> result;
    Released<ArrowArray> read;
    naming_faults([&] { file_->export_next(read); });
    if (!read.release) return result;
    RowBatch& batch = result.emplace_back(std::vector<ColumnBuilder>(outline_.chosen.size()));
    for (int64_t row = 0; row < read.length; ++row) batch.row_numbers.push_back(++rows_read_);
    const auto add_column = [&](int64_t index) {
      const auto [place, as_text] = outline_.chosen[index];
      const ArrowArray& values = *read.children[index];
      if (values.length != read.length) throw std::runtime_error("its columns differ in length");
      fields_[place].add(values, 0, read.length, as_text, batch.columns[index]);
    };
    naming_faults([&] { run_jobs(std::ssize(outline_.chosen), threads_, add_column); });
    for (const ColumnBuilder& column : batch.columns) text_bytes_ += column.text_bytes();
    if (text_bytes_ > limit_) throw over_limit();
    return result;
  }

 private:
  Error over_limit() const {
    return Error(
        fmt::format("{} unpacks past the limit of {} MiB for its size", name_, limit_ >> 20), {},
        "if that is as it should be, save it uncompressed, or as CSV");
  }

  Error unreadable(std::string_view reason) const {
    return Error(fmt::format("cannot read {} as Parquet: {}", name_, reason));
  }

  void naming_faults(const std::function<void()>& read) const try {
    read();
  } catch (const std::length_error&) {
    throw over_limit();
  } catch (const std::runtime_error& fault) {
    throw unreadable(fault.what());
  } catch (const Error& fault) {
    throw unreadable(fault.diagnostics()[0].message);
  }

  std::string name_;
  int threads_;
  int64_t limit_;
  std::unique_ptr<ParquetFile> file_;
  std::vector<ArrowCells> fields_;
  TableOutline outline_;
  int64_t text_bytes_ = 0;
  int64_t rows_read_ = 0;
};

}  // namespace

std::unique_ptr<RowSource> open_parquet(const std::filesystem::path& file,
                                        const TableOptions& options) {
  return std::make_unique<ParquetSource>(file, options);
}

}  // namespace dagweft
