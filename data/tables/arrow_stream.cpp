// A data frame, from the stream of batches that it offers.

#include <algorithm>
#include <array>
#include <cstring>

#include <fmt/format.h>

#include <dagweft/data/tables/arrow_cells.hpp>
#include <dagweft/support/diagnostic.hpp>

namespace dagweft {
namespace {

struct ArrowBatches {
  std::vector<std::unique_ptr<Released<ArrowArray>>> arrays;
  std::vector<int64_t> starts = {0};  ///< The first row of each, and then the count of all.
};

void require_success(ArrowArrayStream& stream, int status) {
  if (status == 0) return;
  const char* const reason = stream.get_last_error(&stream);
  throw Error(Code::data,
              fmt::format("cannot read the table: {}", reason ? reason : std::strerror(status)));
}

ArrowBatches all_batches(ArrowArrayStream& stream) {
  ArrowBatches batches;
  while (true) {
    auto batch = std::make_unique<Released<ArrowArray>>();
    require_success(stream, stream.get_next(&stream, batch.get()));
    if (!batch->release) return batches;
    batches.starts.push_back(batches.starts.back() + batch->length);
    batches.arrays.push_back(std::move(batch));
  }
}

/// Of that field of the batches, or with -1 of the batches themselves.
MemoryColumn column_of_batches(const ArrowSchema& schema, int64_t field,
                               const std::shared_ptr<const ArrowBatches>& batches) {
  ArrowCells read = arrow_cells(field < 0 ? schema : *schema.children[field], ArrowOrigin::frame);
  MemoryColumn column = std::move(read.outline);
  column.rows = batches->starts.back();
  if (!read.add) return column;
  column.add_cells = [batches, field, add = std::move(read.add)](
                         int64_t first, int64_t count, bool as_text, ColumnBuilder& cells) {
    const std::vector<int64_t>& starts = batches->starts;
    const int64_t end = first + count;
    for (size_t at = std::ranges::upper_bound(starts, first) - starts.begin() - 1; first < end;
         ++at) {
      const ArrowArray& batch = *batches->arrays[at];
      const int64_t rows = std::min(end, starts[at + 1]) - first;
      const int64_t place = first - starts[at] + (field < 0 ? 0 : batch.offset);
      add(field < 0 ? batch : *batch.children[field], place, rows, as_text, cells);
      first += rows;
    }
  };
  return column;
}

}  // namespace

MemoryColumn arrow_column(std::string name, const char* format, int64_t rows, const void* values,
                          const uint8_t* validity) {
  ArrowCells read = arrow_cells({.format = format}, ArrowOrigin::frame);
  if (!read.add || std::strchr("uUzZv", format[0]))
    throw Error(Code::usage, fmt::format("`{}` is no format of a fixed width", format));
  MemoryColumn column = std::move(read.outline);
  column.name = std::move(name);
  column.rows = rows;
  column.add_cells = [=, add = std::move(read.add)](int64_t first, int64_t count, bool as_text,
                                                    ColumnBuilder& cells) {
    std::array<const void*, 2> buffers = {validity, values};
    add({.length = rows, .null_count = -1, .buffers = buffers.data()}, first, count, as_text,
        cells);
  };
  return column;
}

MemoryTable table_from_arrow(ArrowArrayStream& stream) {
  if (!stream.release) throw Error(Code::usage, "this stream of Arrow's has been read already");
  Released<ArrowArrayStream> own(stream);
  Released<ArrowSchema> schema;
  require_success(own, own.get_schema(&own, &schema));
  const auto batches = std::make_shared<const ArrowBatches>(all_batches(own));
  if (schema.format != std::string_view("+s")) return {{column_of_batches(schema, -1, batches)}};
  MemoryTable table;
  for (int64_t field = 0; field < schema.n_children; ++field)
    table.columns.push_back(column_of_batches(schema, field, batches));
  return table;
}

}  // namespace dagweft
