// A table that Spark, Dask or Arrow has written as a folder of parts.

#include <algorithm>
#include <fstream>

#include <fmt/format.h>

#include <dagweft/data/files.hpp>
#include <dagweft/data/media_names.hpp>
#include <dagweft/data/tables/cell_text.hpp>
#include <dagweft/data/tables/files/row_source.hpp>
#include <dagweft/support/text.hpp>
#include <dagweft/support/uri.hpp>

namespace dagweft {
namespace {

namespace fs = std::filesystem;

bool is_parquet_file(const fs::path& file) {
  // pandas suggests names such as `table.parquet.gzip` for a file whose pages are compressed.
  for (const fs::path& name : {file, file.stem()}) {
    const std::string ending = name.extension();
    if (is_any_of(ending, {".parquet", ".parq", ".pq"})) return format_extension(file) != ".csv";
  }
  if (std::error_code ignored; !is_regular_file(file, ignored)) return false;
  std::string ends(8, ' ');
  std::ifstream(file, std::ios::binary)
      .read(&ends[0], 4)
      .seekg(-4, std::ios::end)
      .read(&ends[4], 4);
  return ends == "PAR1PAR1";
}

/// Sorted. Empty if the folder holds an image or a sound, since it is then a folder of those.
std::vector<fs::path> parts_in(const fs::path& folder) {
  std::vector<fs::path> parts;
  std::error_code fault;
  for (fs::recursive_directory_iterator entry(folder, fault); entry != fs::end(entry);
       entry.increment(fault)) {
    if (std::string_view(entry->path().filename().c_str()).find_first_of("._") == 0) {
      entry.disable_recursion_pending();
    } else if (media_kind(entry->path())) {
      return {};
    } else if (!entry->is_directory() && is_parquet_file(entry->path())) {
      parts.push_back(entry->path());
    }
  }
  if (fault) throw Error(fmt::format("cannot list {}: {}", folder.string(), fault.message()));
  // By length first, so that `part.2` comes before `part.10`.
  std::ranges::sort(parts, {}, [](const fs::path& part) {
    return std::tuple(part.parent_path(), part.native().size(), part);
  });
  return parts;
}

void require_one_table(const fs::path& folder, const std::vector<fs::path>& parts) {
  const auto is_for_training = [&](const fs::path& part) {
    return lower_case(part.lexically_relative(folder).string()).starts_with("train");
  };
  const auto found = std::ranges::find_if(parts, is_for_training);
  if (found == parts.end() || std::ranges::all_of(parts, is_for_training)) return;
  throw Error(fmt::format("the files in {} are splits, not parts of one table", folder.string()),
              {}, fmt::format("name one of them, such as {}", found->string()));
}

/// The columns that a part's folders stand for, as in `year=2024/town=Oslo/`.
Object partition_of(const fs::path& folder, const fs::path& part) {
  Object cells;
  for (const fs::path& step : part.parent_path().lexically_relative(folder)) {
    const std::string& name = step.native();
    const size_t equals = name.find('=');
    if (equals == std::string::npos) continue;
    const std::string value = percent_decoded(name.substr(equals + 1));
    cells.set(name.substr(0, equals), value == "__HIVE_DEFAULT_PARTITION__" ? "" : value);
  }
  return cells;
}

class ParquetFolder final : public RowSource {
 public:
  ParquetFolder(const fs::path& folder, const TableOptions& options)
      : folder_(folder), parts_(parts_in(folder)), options_(options) {
    require_one_table(folder, parts_);
    part_ = open_parquet(parts_.at(0), options_);
    options_.note = TableOptions().note;
    outline_ = part_->outline();
    outline_.name = outline_.directory = folder;
    stored_columns_ = outline_.columns.size();
    std::vector<std::string> keys;
    for (const Member& key : partition_of(folder, parts_[0])) {
      if (std::ranges::count(outline_.header, key.key) == 0) keys.push_back(key.key);
    }
    outline_.header.insert(outline_.header.end(), keys.begin(), keys.end());
    for (const ChosenColumn& key : choose_columns(keys, options)) {
      outline_.columns.push_back({keys[key.place], CellType::text});
    }
  }

  const DataTable& outline() const override { return outline_; }
  int64_t expected_rows() const override { return 0; }

  std::vector<RowBatch> next() override {
    std::vector<RowBatch> batches = part_->next();
    while (batches.empty() && place_ + 1 < parts_.size()) {
      part_ = open_parquet(parts_[++place_], options_);
      batches = part_->next();
    }
    for (RowBatch& batch : batches) {
      batch.columns = arranged(std::move(batch.columns), batch.row_numbers.size());
      for (int64_t& number : batch.row_numbers) number = ++rows_read_;
    }
    return batches;
  }

 private:
  Error unlike_first(std::string_view what) const {
    return Error(
        fmt::format("{} differs from {} in {}", parts_[place_].string(), parts_[0].string(), what));
  }

  /// The present part's columns in the first one's order, and then those of its folders.
  std::vector<ColumnBuilder> arranged(std::vector<ColumnBuilder> read, size_t rows) {
    const std::vector<TableColumn>& own = part_->outline().columns;
    if (own.size() != stored_columns_) throw unlike_first("its columns");
    std::vector<ColumnBuilder> columns(outline_.columns.size());
    for (size_t index = 0; index < stored_columns_; ++index) {
      TableColumn& wanted = outline_.columns[index];
      auto found = own.begin() + index;
      if (found->name != wanted.name)
        found = std::ranges::find(own, wanted.name, &TableColumn::name);
      if (found == own.end()) throw unlike_first("its columns");
      agree_on_type(wanted, *found);
      columns[index] = std::move(read[found - own.begin()]);
    }
    const Object cells = partition_of(folder_, parts_[place_]);
    for (size_t index = stored_columns_; index < columns.size(); ++index) {
      const Json& text = cells[outline_.columns[index].name];
      if (text.is_null()) throw unlike_first("its folders");
      const TableCell cell = columns[index].add_text(text.text());
      for (size_t row = 1; row < rows; ++row) columns[index].add(cell);
    }
    return columns;
  }

  /// A part in which a column is all null may state no type for it.
  void agree_on_type(TableColumn& wanted, const TableColumn& found) const {
    if (wanted.type == CellType::unstated) wanted = found;
    const auto kind = [](const TableColumn& column) {
      const CellType type = column.type == CellType::float32 ? CellType::number : column.type;
      return std::pair(type, column.ticks_per_second);
    };
    if (found.type == CellType::unstated || kind(found) == kind(wanted)) return;
    throw unlike_first(fmt::format("the type of `{}`", wanted.name));
  }

  fs::path folder_;
  std::vector<fs::path> parts_;
  TableOptions options_;
  DataTable outline_;
  size_t stored_columns_ = 0;
  std::unique_ptr<RowSource> part_;
  size_t place_ = 0;
  int64_t rows_read_ = 0;
};

}  // namespace

bool is_parquet(const fs::path& path) {
  std::error_code unreadable;  // Then reading it says why.
  return is_directory(path, unreadable) ? !parts_in(path).empty() : is_parquet_file(path);
}

std::unique_ptr<RowSource> open_parquet_folder(const fs::path& folder,
                                               const TableOptions& options) {
  return std::make_unique<ParquetFolder>(folder, options);
}

}  // namespace dagweft
