#pragma once

#include <filesystem>
#include <memory>
#include <span>

struct ArrowArray;
struct ArrowSchema;

namespace dagweft {

/// A Parquet file, through Arrow's C interface. Only its source uses libarrow, and it uses nothing
/// else of dagweft. It throws std::length_error past its limit of memory, and std::runtime_error
/// for any fault of the file.
class ParquetFile {
 public:
  virtual ~ParquetFile() = default;

  /// As the file says.
  virtual int64_t rows() const = 0;
  virtual void export_schema(ArrowSchema& schema) const = 0;
  /// Starts to read those fields, none of which is nested, in batches of that many rows.
  virtual void start(std::span<const size_t> fields, int64_t rows_in_a_batch) = 0;
  /// Leaves the batch as it is at the end. It must be released before this is destroyed.
  virtual void export_next(ArrowArray& batch) = 0;
};

/// `limit` is in bytes, on what Arrow holds at once.
std::unique_ptr<ParquetFile> open_parquet_file(const std::filesystem::path& file, int64_t limit);

}  // namespace dagweft
