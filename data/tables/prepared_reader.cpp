#include <dagweft/data/tables/prepared_reader.hpp>

#include <dagweft/data/arrays/array_reader.hpp>
#include <dagweft/data/tables/categories.hpp>

namespace dagweft {
namespace {

/// Gives the code `data` to each fault of the work that has none.
template <class Work>
auto as_data_faults(const Work& work) try {
  return work();
} catch (Error& error) {
  error.classify(Code::data);
  throw;
}

bool are_headed_alike(const MemoryColumn& one, const MemoryColumn& other) {
  return one.name == other.name && one.type == other.type &&
         one.ticks_per_second == other.ticks_per_second && one.oddity == other.oddity;
}

}  // namespace

PreparedReader::PreparedReader(DataRequest request, const Fitted& fitted, MakeMediaColumns media)
    : request_(std::move(request)),
      job_(std::make_shared<ReadJob>(as_data_faults([&] { return read_job(request_, &fitted); }))),
      media_(media),
      options_(table_options(*job_)) {
  job_->category_indexes = std::make_shared<CategoryIndexes>(fitted);
}

PreparedReader::PreparedReader(const PreparedReader& other)
    : request_(other.request_), job_(std::make_shared<ReadJob>(*other.job_)), media_(other.media_) {
  job_->request = &request_;
  job_->formats_above = nullptr;
  options_ = table_options(*job_);
}

Dataset PreparedReader::samples_of(const OpenSource::OpenReader& open) const {
  return as_data_faults([&] { return OpenSource(job_, open).whole(*job_->fitted); });
}

Dataset PreparedReader::samples_of(DataTable table) const {
  return samples_of([&](const ReadJob& own) {
    return table_reader(own, std::move(table), media_ ? media_(own) : nullptr);
  });
}

Dataset PreparedReader::read(const Arrays& arrays) {
  const std::shared_ptr<const Arrays> borrowed(std::shared_ptr<void>(), &arrays);
  return samples_of([&](const ReadJob& own) { return read_arrays_in_memory(own, borrowed); });
}

Dataset PreparedReader::read(const ArrayViews& arrays) {
  return samples_of([&](const ReadJob& own) { return read_array_views(own, arrays); });
}

const TableOutline& PreparedReader::outline_for(const MemoryTable& table) {
  if (outline_ && outline_->table.name == table.name &&
      std::ranges::equal(table.columns, last_columns_, are_headed_alike)) {
    return *outline_;
  }
  outline_.reset();
  last_columns_ = table.columns;
  for (MemoryColumn& column : last_columns_) column.add_cells = nullptr;
  return outline_.emplace(outline_of(table, options_));
}

Dataset PreparedReader::read(const MemoryTable& table) {
  job_->formats_above = nullptr;
  return samples_of(
      as_data_faults([&] { return read_table(table, options_, outline_for(table)); }));
}

void PreparedReader::stream(const MemoryTable& table, const ConsumePart& consume) {
  const int64_t cells =
      table.columns.empty() ? 0 : table.columns[0].rows * std::ssize(table.columns);
  // Windows span the parts of a table.
  if (cells <= cells_in_a_streamed_part || has_windows()) return consume(read(table));
  job_->formats_above = nullptr;
  as_data_faults([&] {
    read_table_parts(table, options_, cells_in_a_streamed_part,
                     [&](DataTable part) { consume(read_part(std::move(part))); });
  });
}

Dataset PreparedReader::read_part(DataTable part) {
  using Formats = std::map<std::string, ColumnFormat>;
  const std::shared_ptr<Formats> before = job_->formats_above;
  job_->formats_above = std::make_shared<Formats>(before ? *before : Formats());
  try {
    return samples_of(std::move(part));
  } catch (const Error&) {
    job_->formats_above = before;
    throw;
  }
}

}  // namespace dagweft
