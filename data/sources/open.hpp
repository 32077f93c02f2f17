#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include <dagweft/data/dataset.hpp>
#include <dagweft/data/request.hpp>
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
  /// In place of a location: arrays in memory, by input.
  std::shared_ptr<const Arrays> arrays;
};

/// A command line's SOURCE: a path, or `INPUT=FILE,INPUT=FILE`.
DataSource parse_source(std::string_view argument);

struct Splits {
  Dataset train;
  std::optional<Dataset> validation;
  std::optional<Dataset> test;
  /// Build the network again with `fitted.sizes` before compiling it.
  Fitted fitted;
};

/// The splits of `network.data`, with what is not inherited fitted on the training split.
/// `directory` is the model file's. `train` and `validation`, if given, replace the model's own.
Splits open_splits(const DataRequest& request, const std::filesystem::path& directory,
                   const std::optional<DataSource>& train = {},
                   const std::optional<DataSource>& validation = {});

/// What `eval` defaults to: the test split, else the validation split, else nothing.
std::optional<Dataset> open_held_out(const DataRequest& request,
                                     const std::filesystem::path& directory, const Fitted& fitted);

/// A whole source, read as the training split was. An empty `Fitted` serves a model that needs
/// none, such as an imported one.
Dataset open_dataset(const DataRequest& request, const DataSource& source, const Fitted& fitted);

/// The same samples in consecutive parts, so that a source of any length takes little memory.
void stream_dataset(const DataRequest& request, const DataSource& source, const Fitted& fitted,
                    const std::function<void(const Dataset&)>& consume);

}  // namespace dagweft
