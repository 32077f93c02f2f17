#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include <dagweft/ir/model/document.hpp>

namespace dagweft {

struct DataTable;
struct MemoryTable;
struct TableOptions;

enum class LearningTask { unknown, classification, regression };

struct StarterRequest {
  std::filesystem::path data;  ///< A table, or a folder of images or sounds by class.
  /// A table's column to predict, or several with commas between them.
  std::string target;
  /// Columns to leave out, and columns whose numbers are names. Each is written as `target` is.
  std::vector<std::string> excluded;
  std::vector<std::string> categorical;
  LearningTask task = LearningTask::unknown;
  std::string group;    ///< A column whose groups are held out whole, or that tells series apart.
  std::string time;     ///< A column by which the latest rows are held out.
  int64_t horizon = 0;  ///< The steps in `time` to forecast; 0 if the model is no forecaster.
  /// Where the model will be saved, which its path to the data is relative to.
  std::filesystem::path directory;
  Json table_format;  ///< As `data.table`, checked; null if the file is to speak for itself.
  std::function<void(const std::string&)> note = [](const std::string&) {};
  /// A trained network to fine-tune, in place of a new one.
  std::optional<Document> pretrained;
  const MemoryTable* table = nullptr;  ///< In place of `data`. The model then names no data.
};

/// The request's table, from its file or from memory.
DataTable read_table(const StarterRequest& request, const TableOptions& options);
/// The start of a model's `data`, which names that table if it is a file.
Object data_naming(const StarterRequest& request);

/// What was made of one column.
struct ColumnVerdict {
  std::string column;
  std::string role;  ///< `feature`, `target` or `left out`.
  std::string reason;
};

/// A feature that alone tells a target, so that it may be a copy or a consequence of it.
struct Leak {
  std::string feature;
  std::string target;
};

struct Starter {
  Json model;
  std::vector<ColumnVerdict> verdicts;
  std::vector<Leak> leaks;
};

/// How a model file in that directory names the path.
std::filesystem::path path_from(const std::filesystem::path& directory,
                                const std::filesystem::path& path);

/// A model that trains on that data as it is. Throws an Error if there is nothing to learn from.
Starter make_starter(StarterRequest request);

}  // namespace dagweft
