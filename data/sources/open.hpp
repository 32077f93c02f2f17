#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include <dagweft/data/array_view.hpp>
#include <dagweft/data/custom_source.hpp>
#include <dagweft/data/dataset.hpp>
#include <dagweft/data/request.hpp>
#include <dagweft/data/tables/memory_table.hpp>
#include <dagweft/data/tables/unseen_categories.hpp>
#include <dagweft/ir/array.hpp>

// From a model's `data` section to datasets. Every function here throws an Error that names the
// file, the row and the column of what does not fit the model, labels out of range included.

namespace dagweft {

/// Where samples come from.
struct DataSource {
  /// As in a model file: a path, or an object that maps inputs to array files.
  Json location;
  /// What those paths are relative to; empty for the current folder.
  std::filesystem::path directory;
  // In place of a location: arrays in memory, by input, or a table. The last two are borrowed.
  std::shared_ptr<const Arrays> arrays;
  const ArrayViews* views = nullptr;
  const MemoryTable* table = nullptr;
  const CustomSource* custom = nullptr;  ///< Likewise.
  /// Delimited text on standard input, in place of the location.
  bool is_standard_input = false;
};

/// A command line's SOURCE: a path, or `INPUT=FILE,INPUT=FILE`.
DataSource parse_source(std::string_view argument);

struct Splits {
  Dataset train;
  std::optional<Dataset> validation;
  std::optional<Dataset> test;
  /// Build the network again with `fitted.sizes` before compiling it.
  Fitted fitted;
  /// For a fold, by input. The held-out splits read them as unknown.
  std::map<std::string, std::vector<UnseenCategories>> unseen;
};

/// The splits of `network.data`, with what is not inherited fitted on the training split.
/// `directory` is the model file's. `train` and `validation`, if given, replace the model's own.
Splits open_splits(const DataRequest& request, const std::filesystem::path& directory,
                   const std::optional<DataSource>& train = {},
                   const std::optional<DataSource>& validation = {});

/// The same for each of that many folds, from one reading of the source. All have one `Fitted`,
/// which is of all rows that are not for testing.
std::vector<Splits> open_folds(const DataRequest& request, const std::filesystem::path& directory,
                               int64_t count, const std::optional<DataSource>& train = {});

/// Whether the model's `data` has a test split.
bool has_test_split(const Object& settings);

/// What `eval` defaults to: the test split, else the validation split, else nothing.
std::optional<Dataset> open_held_out(const DataRequest& request,
                                     const std::filesystem::path& directory, const Fitted& fitted);
/// Only the validation split: one dataset, none, or one for each of `folds`.
std::vector<Dataset> open_validation(const DataRequest& request,
                                     const std::filesystem::path& directory, const Fitted& fitted,
                                     int64_t folds = 0);

/// A whole source, read as the training split was. An empty `Fitted` serves a model that needs
/// none, such as an imported one.
Dataset open_dataset(const DataRequest& request, const DataSource& source, const Fitted& fitted);

/// The same samples in consecutive parts, so that a source of any length takes little memory. From
/// standard input, a part is the rows that have arrived, and those before a faulty one are
/// consumed.
void stream_dataset(const DataRequest& request, const DataSource& source, const Fitted& fitted,
                    const std::function<void(const Dataset&)>& consume);

}  // namespace dagweft
