#include <cmath>
#include <numeric>

#include <arrow/array/array_binary.h>
#include <arrow/array/array_primitive.h>
#include <arrow/compute/cast.h>
#include <arrow/io/file.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/metadata.h>

#include <dagweft/data/files.hpp>
#include <dagweft/data/parallel.hpp>
#include <dagweft/data/tables/cell_text.hpp>
#include <dagweft/data/tables/row_source.hpp>

namespace dagweft {
namespace {

class ParquetSource final : public RowSource {
 public:
  ParquetSource(const std::filesystem::path& file, const TableOptions& options)
      : threads_(options.threads), outline_{.name = file, .directory = file.parent_path()} {
    require_file(file);
    file_ = checked(parquet::arrow::OpenFile(checked(arrow::io::ReadableFile::Open(file)),
                                             arrow::system_memory_pool()));
    const auto& fields = file_->manifest().schema_fields;
    for (const parquet::arrow::SchemaField& field : fields) {
      // pandas stores an index that has no name under one like this.
      const bool is_index = field.field->name().starts_with("__index_level_");
      outline_.header.emplace_back(is_index ? "" : trimmed(field.field->name()));
    }
    chosen_ = choose_columns(outline_.header, options);
    const NameIndex named(options.columns);
    std::erase_if(chosen_, [&](const ChosenColumn& column) {
      const std::string& name = outline_.header[column.place];
      if (fields[column.place].is_leaf()) return false;
      const std::string fault =
          fmt::format("{}: column `{}` holds {}, not one value a row", outline_.name, name,
                      fields[column.place].field->type()->ToString());
      if (!named.find(name).empty()) throw Error(fault);
      options.note(fault + ", and is passed over");
      return true;
    });
    std::vector<int> leaves;
    for (const ChosenColumn& column : chosen_) {
      leaves.push_back(fields[column.place].column_index);
      outline_.columns.push_back({.name = outline_.header[column.place]});
    }
    std::vector<int> groups(file_->num_row_groups());
    std::iota(groups.begin(), groups.end(), 0);
    batches_ = checked(file_->GetRecordBatchReader(groups, leaves));
  }

  const DataTable& outline() const override { return outline_; }
  int64_t expected_rows() const override {
    // A damaged footer must not reserve the whole memory.
    return std::clamp<int64_t>(stated_rows(), 0, 1 << 24);
  }
  int64_t stated_rows() const override { return file_->parquet_reader()->metadata()->num_rows(); }

  std::vector<RowBatch> next() override {
    std::vector<RowBatch> result;
    const std::shared_ptr<arrow::RecordBatch> read = checked(batches_->Next());
    if (!read) return result;
    RowBatch& batch = result.emplace_back(std::vector<ColumnBuilder>(chosen_.size()));
    for (int64_t row = 0; row < read->num_rows(); ++row) batch.row_numbers.push_back(++rows_read_);
    const arrow::ArrayVector& columns = read->columns();
    run_jobs(std::ssize(chosen_), threads_, [&](int64_t index) {
      if (arrow::is_numeric(columns[index]->type_id()) && !chosen_[index].as_text) {
        add_numbers(*columns[index], batch.columns[index]);
      } else {
        add_texts(columns[index], batch.columns[index]);
      }
    });
    return result;
  }

 private:
  template <class T>
  T checked(arrow::Result<T> result) const {
    if (result.ok()) return std::move(result).ValueUnsafe();
    throw Error(
        fmt::format("cannot read {} as Parquet: {}", outline_.name, result.status().message()));
  }

  void add_numbers(const arrow::Array& values, ColumnBuilder& column) const {
    const auto cast = checked(
        arrow::compute::Cast(values, arrow::float64(), arrow::compute::CastOptions::Unsafe()));
    for (const std::optional<double> value : static_cast<const arrow::DoubleArray&>(*cast)) {
      if (value && std::isfinite(*value)) {
        column.add_number(*value);
      } else {
        column.add_text(value ? fmt::format("{}", *value) : "");
      }
    }
  }

  /// Booleans, dates and decimals become the text that a CSV file would hold.
  void add_texts(std::shared_ptr<arrow::Array> values, ColumnBuilder& column) const {
    if (values->type_id() == arrow::Type::TIMESTAMP) {
      // Without its zone it is UTC, and needs no database of zones.
      const auto unit = static_cast<const arrow::TimestampType&>(*values->type()).unit();
      values = checked(values->View(arrow::timestamp(unit)));
    }
    const auto cast = checked(arrow::compute::Cast(*values, arrow::large_utf8()));
    for (const auto text : static_cast<const arrow::LargeStringArray&>(*cast)) {
      column.add_text(text.value_or(""));
    }
  }

  int threads_;
  DataTable outline_;
  std::vector<ChosenColumn> chosen_;
  std::unique_ptr<parquet::arrow::FileReader> file_;
  std::unique_ptr<arrow::RecordBatchReader> batches_;
  int64_t rows_read_ = 0;
};

}  // namespace

std::unique_ptr<RowSource> open_parquet(const std::filesystem::path& file,
                                        const TableOptions& options) {
  return std::make_unique<ParquetSource>(file, options);
}

}  // namespace dagweft
