#pragma once

#include <atomic>
#include <filesystem>

#include <dagweft/data/dataset.hpp>
#include <dagweft/data/input_spec.hpp>
#include <dagweft/data/request.hpp>
#include <dagweft/data/samples.hpp>

namespace dagweft {

class CategoryIndexes;

/// What a reader is asked for, and how.
struct ReadJob {
  /// Where there are windows, their shapes are those of one row.
  std::vector<InputSpec> inputs;
  /// The inputs with `mask_of` or `length_of`, which no reader supplies.
  std::vector<InputSpec> measures;
  Object settings;  ///< The model's `data`.
  const DataRequest* request = nullptr;
  /// What the weights know of data; null if nothing.
  const Fitted* fitted = nullptr;
  Tokenizers tokenizers;
  /// The bytes that decoded images may still take, in all splits together.
  std::shared_ptr<std::atomic<int64_t>> cache_room;
  /// For a table that is read in parts, the format that each column has had so far.
  std::shared_ptr<std::map<std::string, ColumnFormat>> formats_above;
  /// Of `fitted`, for a job that reads many tables or parts; else null.
  std::shared_ptr<const CategoryIndexes> category_indexes;

  const FittedInput& inherited(const InputSpec& input) const {
    static const Fitted nothing;
    return (fitted ? *fitted : nothing)[input.name];
  }
  /// Whether samples in which the input is missing are left out.
  bool drops_missing(const InputSpec& input) const {
    return request->targets && input["missing"] == Json("drop");
  }
  void note(const std::string& text) const {
    if (request->note) request->note(text);
  }
};

/// The job refers to both arguments. Throws an Error if the model uses no input.
ReadJob read_job(const DataRequest& request, const Fitted* fitted);

/// The file or folder that a setting names. Throws an Error at the setting if there is none.
std::filesystem::path resolve_path(const std::filesystem::path& directory, const Json& setting);

/// For each row, numbers that sort as its cells in `data.window`'s `by` and `sort_by` do. Each list
/// is empty if there is no such setting.
struct SeriesKeys {
  std::vector<double> series;
  std::vector<std::string> names;  ///< Of the series, in that order.
  /// Of each series, its cell in each column.
  std::vector<std::vector<std::string>> name_cells;
  std::vector<double> times;
  std::function<std::string(int64_t)> time_text;  ///< A row's time as it is written.
  bool are_days = false;
  std::optional<ColumnFormat> format;  ///< Of `sort_by`.
};

/// A column of numbers, with NaN where a cell is missing.
struct Amounts {
  FittedColumn column;
  std::vector<double> values;
};

/// One opened source, as rows.
class SourceReader {
 public:
  virtual ~SourceReader() = default;

  virtual std::string name() const = 0;
  virtual int64_t rows() const = 0;
  /// Such as `sales.csv, row 7`.
  virtual std::string place_of(int64_t row) const = 0;

  /// A number for each row that is equal where the target's class is. Empty if it has no classes.
  virtual std::vector<double> classes(const InputSpec& target) = 0;
  /// For each row, whether it has all of the input's values.
  virtual std::vector<bool> complete_rows(const InputSpec& input) = 0;
  virtual SeriesKeys series_keys() = 0;
  /// Of the input's one column. Only a reader that has `series_keys` is asked.
  virtual Amounts amounts(const InputSpec& /*input*/) { return {}; }
  // For the column that a setting of `data.split` names. A missing cell gives NaN.
  /// For each row, the number of its category.
  virtual std::vector<double> groups_in(const Json& column);
  /// For each row, a number that sorts as its time does.
  virtual std::vector<double> times_in(const Json& column) { return groups_in(column); }
  /// Has a missing number filled from the rows before it, which the function lists on demand as
  /// `SeriesOrder::previous_rows` does.
  virtual void fill_from(const std::function<std::vector<int64_t>()>& /*previous_rows*/) {}
  virtual std::vector<IdColumn> ids() { return {}; }

  /// Learns from those rows what the weights do not yet know of the input, and adds it all to
  /// `fitted`. Without rows, throws an Error if there is anything to learn.
  virtual void fit(const InputSpec& input, Rows rows, Fitted& fitted) = 0;
  /// Checks every row. Adds to `sizes` the named dimensions that the input settles.
  virtual SharedSamples samples(const InputSpec& input, const Fitted& fitted,
                                DimensionSizes& sizes) = 0;
};

}  // namespace dagweft
