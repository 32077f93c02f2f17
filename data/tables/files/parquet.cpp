#include <algorithm>
#include <cmath>
#include <numeric>

#include <arrow/array/array_binary.h>
#include <arrow/array/array_dict.h>
#include <arrow/array/array_primitive.h>
#include <arrow/compute/cast.h>
#include <arrow/extension_type.h>
#include <arrow/io/file.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/exception.h>
#include <parquet/metadata.h>

#include <dagweft/data/files.hpp>
#include <dagweft/data/tables/cell_text.hpp>
#include <dagweft/data/tables/files/row_source.hpp>
#include <dagweft/data/tables/files/text_stream.hpp>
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

/// What the values of a dictionary or an extension are stored as.
const arrow::DataType* stored_type(const arrow::DataType* type) {
  if (type->id() == arrow::Type::EXTENSION) {
    return stored_type(static_cast<const arrow::ExtensionType*>(type)->storage_type().get());
  }
  if (type->id() != arrow::Type::DICTIONARY) return type;
  return stored_type(static_cast<const arrow::DictionaryType*>(type)->value_type().get());
}

bool holds_bytes(const arrow::DataType& type) {
  return arrow::is_binary(type.id()) || type.id() == arrow::Type::FIXED_SIZE_BINARY ||
         type.id() == arrow::Type::BINARY_VIEW;
}

TableColumn column_of_type(std::string name, const arrow::DataType& type) {
  if (type.id() == arrow::Type::DURATION) {
    const int unit = static_cast<const arrow::DurationType&>(type).unit();
    return {std::move(name), CellType::duration, std::pow(1000.0, unit)};
  }
  if (type.id() == arrow::Type::NA) return {std::move(name)};
  if (type.id() == arrow::Type::FLOAT) return {std::move(name), CellType::float32};
  const bool has_numbers = arrow::is_numeric(type.id()) || arrow::is_decimal(type.id());
  return {std::move(name), has_numbers ? CellType::number : CellType::text};
}

/// In hexadecimal digits, which for 16 bytes are grouped as those of a UUID.
std::string text_of_bytes(std::string_view bytes) {
  const std::span values(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  std::string text = fmt::format("{:02x}", fmt::join(values, ""));
  if (bytes.size() != 16) return text;
  for (const size_t place : {20, 16, 12, 8}) text.insert(place, 1, '-');
  return text;
}

struct Texts {
  std::shared_ptr<arrow::LargeBinaryArray> values;
  bool has_bytes;  ///< Some writers store text so, too.

  std::string at(int64_t row) const {
    const std::string_view value = values->IsNull(row) ? "" : values->GetView(row);
    return has_bytes && !is_utf8(value) ? text_of_bytes(value) : std::string(value);
  }
};

class ParquetSource final : public RowSource {
 public:
  ParquetSource(const std::filesystem::path& file, const TableOptions& options)
      : threads_(options.threads),
        outline_{.name = file, .directory = file.parent_path()},
        limit_(unpacking_limit(file)) {
    open(file);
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
      const arrow::DataType& type = *fields[column.place].field->type();
      const bool is_named = !named.find(name).empty();
      const bool is_leaf = fields[column.place].is_leaf();
      if (is_leaf && (is_named || !holds_bytes(*stored_type(&type)))) return false;
      const std::string fault = fmt::format("{}: column `{}` holds {}", outline_.name, name,
                                            is_leaf ? "bytes" : type.ToString());
      if (is_named) throw Error(fault + ", not one value a row");
      options.note(fault + ", and is passed over");
      return true;
    });
    std::vector<int> leaves;
    for (const ChosenColumn& column : chosen_) {
      leaves.push_back(fields[column.place].column_index);
      outline_.columns.push_back(column_of_type(
          outline_.header[column.place], *stored_type(fields[column.place].field->type().get())));
    }
    std::vector<int> groups(file_->num_row_groups());
    std::iota(groups.begin(), groups.end(), 0);
    file_->set_batch_size(
        std::clamp<int64_t>(cells_in_a_batch / (std::ssize(leaves) + 1), 1, 1 << 16));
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
      add_values(columns[index], chosen_[index].as_text, batch.columns[index]);
    });
    for (const ColumnBuilder& column : batch.columns) text_bytes_ += column.text_bytes();
    if (text_bytes_ > limit_) throw over_limit();
    return result;
  }

 private:
  Error over_limit() const {
    return Error(fmt::format("{} unpacks past the limit of {} MiB for its size", outline_.name,
                             limit_ >> 20),
                 {}, "if that is as it should be, save it uncompressed, or as CSV");
  }

  void check(const arrow::Status& status) const {
    if (status.message().find("alloc of size") != std::string::npos) throw std::bad_alloc();
    if (status.IsOutOfMemory() || status.message().find("Out of memory") != std::string::npos)
      throw over_limit();
    if (!status.ok())
      throw Error(fmt::format("cannot read {} as Parquet: {}", outline_.name, status.message()));
  }

  template <class T>
  T checked(arrow::Result<T> result) const {
    check(result.status());
    return std::move(result).ValueUnsafe();
  }

  void open(const std::filesystem::path& file) {
    parquet::arrow::FileReaderBuilder builder;
    parquet::ReaderProperties reading(&pool_);
    reading.set_page_checksum_verification(true);
    check(builder.Open(checked(arrow::io::ReadableFile::Open(file, &pool_)), reading));
    const auto metadata = builder.raw_reader()->metadata();
    parquet::ArrowReaderProperties properties;
    // Pre-buffering would hold the whole file in memory.
    properties.set_pre_buffer(false);
    try {
      for (int column = 0; column < metadata->num_columns(); ++column) {
        properties.set_read_dictionary(column, has_texts_by_number(*metadata, column));
      }
    } catch (const parquet::ParquetException& fault) {
      check(arrow::Status::Invalid(fault.what()));
    }
    file_ = checked(builder.memory_pool(&pool_)->properties(properties)->Build());
  }

  void add_values(std::shared_ptr<arrow::Array> values, bool as_text, ColumnBuilder& column) const {
    if (values->type_id() == arrow::Type::EXTENSION) {
      values = static_cast<const arrow::ExtensionArray&>(*values).storage();
    }
    if (values->type_id() == arrow::Type::DURATION) values = checked(values->View(arrow::int64()));
    if (arrow::is_numeric(values->type_id())) return add_numbers(values, column);
    if (values->type_id() == arrow::Type::DICTIONARY) {
      return add_entries(static_cast<const arrow::DictionaryArray&>(*values), column);
    }
    const Texts texts = as_texts(values);
    for (int64_t row = 0; row < values->length(); ++row) {
      if (as_text) {
        column.add_text(texts.at(row));
      } else {
        column.add_written(texts.at(row));
      }
    }
  }

  void add_numbers(const std::shared_ptr<arrow::Array>& values, ColumnBuilder& column) const {
    const auto cast = checked(
        arrow::compute::Cast(*values, arrow::float64(), arrow::compute::CastOptions::Unsafe()));
    // Integers that a double would round are kept as their digits.
    const double limit = arrow::is_integer(values->type_id()) ? 0x1p53 : INFINITY;
    std::optional<Texts> texts;
    int64_t row = 0;
    for (const std::optional<double> value : static_cast<const arrow::DoubleArray&>(*cast)) {
      if (!value || std::isnan(*value)) {
        column.add({});
      } else if (std::abs(*value) < limit) {
        column.add(TableCell::of_number(*value));
      } else {
        if (!texts) texts = as_texts(values);
        column.add_text(texts->at(row));
      }
      ++row;
    }
  }

  /// Converts each dictionary entry once, however many rows refer to it.
  void add_entries(const arrow::DictionaryArray& values, ColumnBuilder& column) const {
    const Texts texts = as_texts(values.dictionary());
    std::unordered_map<int64_t, TableCell> cells;
    for (int64_t row = 0; row < values.length(); ++row) {
      const int64_t entry = values.IsNull(row) ? -1 : values.GetValueIndex(row);
      if (const auto known = cells.find(entry); known != cells.end()) {
        column.add(known->second);
      } else if (values.IsNull(row) || (entry >= 0 && entry < values.dictionary()->length())) {
        cells[entry] = column.add_text(entry < 0 ? "" : texts.at(entry));
      } else {
        check(arrow::Status::Invalid("a row points outside its dictionary"));
      }
    }
  }

  /// Booleans, dates and decimals become the text that a CSV file would hold.
  Texts as_texts(std::shared_ptr<arrow::Array> values) const {
    if (values->type_id() == arrow::Type::TIMESTAMP) {
      // Without its time zone a timestamp is UTC, and formatting it needs no time zone database.
      const auto unit = static_cast<const arrow::TimestampType&>(*values->type()).unit();
      values = checked(values->View(arrow::timestamp(unit)));
    }
    const bool has_bytes = holds_bytes(*values->type());
    const auto type = has_bytes ? arrow::large_binary() : arrow::large_utf8();
    return {std::static_pointer_cast<arrow::LargeBinaryArray>(
                checked(arrow::compute::Cast(*values, type))),
            has_bytes};
  }

  int threads_;
  DataTable outline_;
  int64_t limit_;
  /// The proxy counts only this file's bytes.
  arrow::ProxyMemoryPool counted_{arrow::system_memory_pool()};
  arrow::CappedMemoryPool pool_{&counted_, limit_};
  int64_t text_bytes_ = 0;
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
