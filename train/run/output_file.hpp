#pragma once

#include <dagweft/data/sources/open.hpp>
#include <dagweft/runtime/stored/stored_model.hpp>

namespace dagweft {

/// The files and folders that a source names.
Paths files_of(const DataSource& source);
/// The model's data, its files of blocks, and the sources of its run. The model may be broken.
Paths files_of(const StoredModel& model);

/// Whether the path is that folder or in it, once links are followed.
bool lies_within(const std::filesystem::path& path, const std::filesystem::path& folder);

/// The check before any named output is written. Throws an Error if the file is a part of a run,
/// one of the model's files or of the further `inputs`, or if its name promises another format
/// than the one that `ending`, such as `.csv`, stands for.
void require_safe_output(const std::filesystem::path& file, std::string_view ending,
                         const StoredModel& model, Paths inputs = {});

}  // namespace dagweft
