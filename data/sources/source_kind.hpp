#pragma once

#include <dagweft/data/source_reader.hpp>
#include <dagweft/data/sources/open.hpp>
#include <dagweft/data/tables/table.hpp>

namespace dagweft {

enum class SourceKind { memory, array_files, array, archive, table, media, text };

/// By the file's ending, and where that says little, as `.txt` does, by what the inputs are.
SourceKind source_kind(const DataSource& source, const std::vector<InputSpec>& inputs);

/// For a table, or for images or sounds, which it lists.
DataTable open_table(const ReadJob& job, SourceKind kind, const DataSource& source);

/// The reader refers to the job for as long as it lives.
std::unique_ptr<SourceReader> open_reader(const ReadJob& job, SourceKind kind,
                                          const DataSource& source);

}  // namespace dagweft
