#pragma once

#include <dagweft/data/tables/column_choice.hpp>

namespace dagweft {

/// Reads the images and sounds that a table's cells name. It stands apart from the table's reader,
/// so that a program which reads none needs no codec. `column` is the input's one column.
class MediaColumns {
 public:
  virtual ~MediaColumns() = default;

  /// Adds what the files show to `learnt`, which has its columns.
  virtual void fit(const InputSpec& input, const DataTable& table, const TableColumn& column,
                   Rows rows, FittedInput& learnt) = 0;
  /// They are not yet scaled.
  virtual SharedSamples samples(const InputSpec& input, const DataTable& table,
                                const TableColumn& column, const FittedInput& learnt,
                                DimensionSizes& sizes) = 0;
};

/// `table` was read with `table_options(job)`, or lists a folder of images or sounds. Without
/// `media`, an input that is made of those is an Error.
std::unique_ptr<SourceReader> table_reader(const ReadJob& job, DataTable table,
                                           std::unique_ptr<MediaColumns> media = nullptr);

}  // namespace dagweft
