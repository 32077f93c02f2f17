#include <dagweft/tests/data/tables/parquet_writer.hpp>

#include <map>

#include <arrow/array/builder_binary.h>
#include <arrow/compute/api_vector.h>
#include <arrow/compute/cast.h>
#include <arrow/io/memory.h>
#include <arrow/table.h>
#include <parquet/arrow/writer.h>
#include <parquet/exception.h>

namespace dagweft::testing {
namespace {

std::shared_ptr<arrow::Array> typed_array(const TypedColumn& column) {
  using arrow::TimeUnit;
  static const std::map<std::string, std::shared_ptr<arrow::DataType>> types = {
      {"string", arrow::utf8()},
      {"dictionary", arrow::utf8()},
      {"binary", arrow::binary()},
      {"uuid", arrow::fixed_size_binary(16)},
      {"bool", arrow::boolean()},
      {"int32", arrow::int32()},
      {"int64", arrow::int64()},
      {"float", arrow::float32()},
      {"double", arrow::float64()},
      {"decimal", arrow::decimal128(18, 3)},
      {"date32", arrow::date32()},
      {"timestamp", arrow::timestamp(TimeUnit::MICRO)},
      {"duration[ns]", arrow::duration(TimeUnit::NANO)},
      {"duration[us]", arrow::duration(TimeUnit::MICRO)}};
  const auto cast = [](const auto& values, const auto& type) {
    return arrow::compute::Cast(*values, type).ValueOrDie();
  };
  arrow::BinaryBuilder builder;
  for (const std::string& cell : column.cells) {
    PARQUET_THROW_NOT_OK(cell.empty() ? builder.AppendNull() : builder.Append(cell));
  }
  std::shared_ptr<arrow::Array> values = builder.Finish().ValueOrDie();
  if (column.type != "binary" && column.type != "uuid") values = cast(values, arrow::utf8());
  if (column.type.starts_with("duration")) values = cast(values, arrow::int64());
  values = cast(values, types.at(column.type));
  if (column.type != "dictionary") return values;
  return arrow::compute::DictionaryEncode(values).ValueOrDie().make_array();
}

}  // namespace

std::string parquet_bytes(const std::vector<TypedColumn>& columns) {
  arrow::FieldVector fields;
  arrow::ArrayVector arrays;
  for (const TypedColumn& column : columns) {
    fields.push_back(arrow::field(column.name, arrays.emplace_back(typed_array(column))->type()));
  }
  const auto out = arrow::io::BufferOutputStream::Create().ValueOrDie();
  PARQUET_THROW_NOT_OK(parquet::arrow::WriteTable(
      *arrow::Table::Make(arrow::schema(fields), arrays), arrow::default_memory_pool(), out, 25,
      parquet::WriterProperties::Builder().enable_page_checksum()->build(),
      parquet::ArrowWriterProperties::Builder().store_schema()->build()));
  return out->Finish().ValueOrDie()->ToString();
}

}  // namespace dagweft::testing
