#include <dagweft/data/tables/files/parquet_file.hpp>

#include <algorithm>
#include <numeric>

#include <arrow/c/bridge.h>
#include <arrow/io/file.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/exception.h>
#include <parquet/metadata.h>

namespace dagweft {
namespace {

/// Whether the column's texts are dictionary-encoded, so that they need not be copied for each row.
/// Arrow cannot read it as a dictionary if the writer fell back to an encoding other than plain.
bool has_texts_by_number(const parquet::FileMetaData& metadata, int column) {
  if (metadata.schema()->Column(column)->physical_type() != parquet::Type::BYTE_ARRAY) return false;
  for (int group = 0; group < metadata.num_row_groups(); ++group) {
    const auto chunk = metadata.RowGroup(group)->ColumnChunk(column);
    const auto has = [&](parquet::Encoding::type encoding) {
      return std::ranges::count(chunk->encodings(), encoding) > 0;
    };
    if (!has(parquet::Encoding::RLE_DICTIONARY) && !has(parquet::Encoding::PLAIN_DICTIONARY))
      return false;
    if (has(parquet::Encoding::DELTA_BYTE_ARRAY) || has(parquet::Encoding::DELTA_LENGTH_BYTE_ARRAY))
      return false;
  }
  return true;
}

void require_ok(const arrow::Status& status) {
  if (status.message().find("alloc of size") != std::string::npos) throw std::bad_alloc();
  if (status.IsOutOfMemory() || status.message().find("Out of memory") != std::string::npos)
    throw std::length_error(status.message());
  if (!status.ok()) throw std::runtime_error(status.message());
}

template <class T>
T value_of(arrow::Result<T> result) {
  require_ok(result.status());
  return std::move(result).ValueUnsafe();
}

class ArrowParquetFile final : public ParquetFile {
 public:
  ArrowParquetFile(const std::filesystem::path& file, int64_t limit) : pool_(&counted_, limit) {
    parquet::arrow::FileReaderBuilder builder;
    parquet::ReaderProperties reading(&pool_);
    reading.set_page_checksum_verification(true);
    require_ok(builder.Open(value_of(arrow::io::ReadableFile::Open(file, &pool_)), reading));
    const auto metadata = builder.raw_reader()->metadata();
    parquet::ArrowReaderProperties properties;
    // Pre-buffering would hold the whole file in memory.
    properties.set_pre_buffer(false);
    try {
      for (int column = 0; column < metadata->num_columns(); ++column) {
        properties.set_read_dictionary(column, has_texts_by_number(*metadata, column));
      }
    } catch (const parquet::ParquetException& fault) {
      require_ok(arrow::Status::Invalid(fault.what()));
    }
    file_ = value_of(builder.memory_pool(&pool_)->properties(properties)->Build());
  }

  int64_t rows() const override { return file_->parquet_reader()->metadata()->num_rows(); }

  void export_schema(ArrowSchema& schema) const override {
    arrow::FieldVector fields;
    for (const auto& field : file_->manifest().schema_fields) fields.push_back(field.field);
    require_ok(arrow::ExportSchema(arrow::Schema(fields), &schema));
  }

  void start(std::span<const size_t> fields, int64_t rows_in_a_batch) override {
    std::vector<int> leaves;
    for (const size_t field : fields)
      leaves.push_back(file_->manifest().schema_fields[field].column_index);
    std::vector<int> groups(file_->num_row_groups());
    std::iota(groups.begin(), groups.end(), 0);
    file_->set_batch_size(rows_in_a_batch);
    batches_ = value_of(file_->GetRecordBatchReader(groups, leaves));
  }

  void export_next(ArrowArray& batch) override {
    if (const auto read = value_of(batches_->Next()))
      require_ok(arrow::ExportRecordBatch(*read, &batch));
  }

 private:
  /// The proxy counts only this file's bytes.
  arrow::ProxyMemoryPool counted_{arrow::system_memory_pool()};
  arrow::CappedMemoryPool pool_;
  std::unique_ptr<parquet::arrow::FileReader> file_;
  std::unique_ptr<arrow::RecordBatchReader> batches_;
};

}  // namespace

std::unique_ptr<ParquetFile> open_parquet_file(const std::filesystem::path& file, int64_t limit) {
  return std::make_unique<ArrowParquetFile>(file, limit);
}

}  // namespace dagweft
