#pragma once

#include <dagweft/data/arrays/stored_array.hpp>
#include <dagweft/data/source_reader.hpp>
#include <dagweft/ir/array.hpp>

namespace dagweft {

// Each gives a reader of one array for each wanted input, with a sample in each row.

/// `files` maps inputs to IDX and .npy files.
std::unique_ptr<SourceReader> read_array_files(const ReadJob& job, const Object& files,
                                               const std::filesystem::path& directory);
/// An .npz or safetensors file.
std::unique_ptr<SourceReader> read_array_archive(const ReadJob& job,
                                                 const std::filesystem::path& file);
std::unique_ptr<SourceReader> read_arrays_in_memory(const ReadJob& job,
                                                    const std::shared_ptr<const Arrays>& arrays);
/// The views must outlive the samples.
std::unique_ptr<SourceReader> read_array_views(const ReadJob& job, const ArrayViews& views);
/// Every input gets the file's bytes, one a row.
std::unique_ptr<SourceReader> read_text_bytes(const ReadJob& job,
                                              const std::filesystem::path& file);

/// The arrays that `open` gives for each input.
std::unique_ptr<SourceReader> read_stored_arrays(
    const ReadJob& job, const std::function<StoredArray(const InputSpec&)>& open);

}  // namespace dagweft
